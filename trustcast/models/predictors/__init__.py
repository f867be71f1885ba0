"""One file for each model, named as in the settings, with a `Predictor` called `predict`.

A file may also have `VARIANTS`: more predictors by name, which only `compare` runs.
"""
