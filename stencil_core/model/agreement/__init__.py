"""The `fast` and `default` presets: keep what a node and its neighbours agree on, then refine it by training."""
