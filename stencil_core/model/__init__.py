"""Sampling, the encoder, the loss, hardness and training, in torch."""
