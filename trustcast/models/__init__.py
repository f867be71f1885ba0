"""The models. Each is one file, named as in the settings, whose `fit` gives a `Model`."""

from importlib import import_module
from typing import Protocol

from trustcast.arrays import Floats
from trustcast.course.grading import Grading
from trustcast.features import Features
from trustcast.training.examples import Examples


class Model(Protocol):
    def probabilities(self, features: Features) -> Floats:
        """n × m: one column for each class of the grading, even one that had no example."""

    def grade(self, features: Features) -> Floats:
        """n final averages, as fractions of the scale."""


def fit(name: str, examples: Examples, grading: Grading) -> Model:
    model: Model = import_module(f"{__name__}.{name.replace('-', '_')}").fit(examples, grading)
    return model
