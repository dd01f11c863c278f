"""How a score is made honestly: splits, metrics, baselines and `Evaluation`. None of it needs torch."""
