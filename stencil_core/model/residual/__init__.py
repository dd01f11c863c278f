"""The `fast` and `default` presets: a head of what neighbours agree on, and the residual of all else that is known.

The head is `model.agreement`, which was the whole model in 0.1.0. `fitting` lists the steps, `maps` fits the residual
from the inputs that `diffusion` spreads over the relations, `trust` judges how far the links count, and `network` is
the fitted model.
"""
