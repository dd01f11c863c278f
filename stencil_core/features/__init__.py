"""What the learners share of features: the kinds of column, scaling, TF-IDF and LSA. None of it needs torch."""
