"""The operators that move values along a graph's relations, which the learners share.

`products` is on SciPy. `metapath`, which follows one view, and `random_walk`, which follows all relations, need torch.
"""
