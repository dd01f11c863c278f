"""What the learners share of a feature matrix, `[nodes, columns]`, dense or CSR. None of it needs torch.

`kinds` says which columns are numbers. `scaling` puts those on one scale, and `tfidf` weighs the others, which are all
called words. `weights` joins both parts into unit rows, and `lsa` reduces them to a few columns. `grams` weighs names,
and `phrases` splits them into words.
"""
