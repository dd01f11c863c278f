"""The `paper` preset: the published method, with sampled neighbours and in-batch negatives."""
