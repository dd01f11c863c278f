"""How a score is made honestly: splits, metrics, baselines and `Evaluation`. None of it needs torch.

A link is held out by `hiding.without_links`, which every split of links goes through. What it returns is a graph, and
models are given only that.
"""
