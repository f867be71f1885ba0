"""Past cohorts, the examples made of them, and the fit."""
