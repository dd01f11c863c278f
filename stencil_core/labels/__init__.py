"""Predicts labels from all that the graph holds: features, their aggregates, the vectors and the labels around a node.

`fitting.fit_predictor` makes `predictions.Predictions` for every node. Those and `reasons` need no torch.

A node is known by its *row*. A label is known by its *index* among the labelled nodes, which are in the order of rows.
"""
