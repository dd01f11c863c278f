"""Label sets that answer a question about the future: an outcome, or dated examples.

Such a set's model holds no node and reads no vector. So one model serves every job of a name, each from its own rows.
"""
