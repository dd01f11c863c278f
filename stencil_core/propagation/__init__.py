"""The operators that move values along a graph's relations, which the learners share."""
