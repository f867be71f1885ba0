"""The default model: it serves the outcome estimator's own forecast."""

from trustcast.models.interface import project

predict = project
