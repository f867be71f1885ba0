"""Past cohorts, the examples made from them, and the fit of the outcome estimator."""
