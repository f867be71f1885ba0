"""The predictors, which give probabilities P, and the estimator, whose beliefs Q judge them."""
