"""The second study's model: the best of six classifiers, then a regression tree for the grade.

The study grows its tree for learners who pass. With any number of classes that becomes one tree
for each class, so the grade always lies within the class predicted.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from trustcast.arrays import Floats, Ints
from trustcast.course.grading import Grading
from trustcast.features import Features
from trustcast.models.examples import Examples
from trustcast.models.interface import fitted_weekly
from trustcast.trust.tally import one_hot

FOLDS = 5
_DISCRIMINANT = "linear discriminant"
# Each makes an estimator for n rows. Of two that tie, the earlier is chosen.
CLASSIFIERS: dict[str, Callable[[int], Any]] = {
    "logistic regression": lambda n: _scaled(LogisticRegression(max_iter=1000)),
    "nearest neighbours": lambda n: _scaled(KNeighborsClassifier(min(15, 1 + n // 4))),
    "random forest": lambda n: RandomForestClassifier(40, min_samples_leaf=3, random_state=0),
    "naive Bayes": lambda n: _scaled(GaussianNB(var_smoothing=1e-3)),
    "decision tree": lambda n: DecisionTreeClassifier(
        min_samples_leaf=_leaf_size(n), random_state=0
    ),
    _DISCRIMINANT: lambda n: _scaled(LinearDiscriminantAnalysis()),
}


@dataclass(frozen=True)
class TwoStep:
    chosen: str
    classifier: Any
    trees: dict[int, DecisionTreeRegressor]
    n_classes: int

    def probabilities(self, features: Features) -> Floats:
        columns = one_hot(self.classifier.classes_, self.n_classes)
        return np.asarray(self.classifier.predict_proba(features) @ columns)

    def grade(self, features: Features) -> Floats:
        predicted, grades = self.probabilities(features).argmax(axis=1), np.zeros(len(features))
        for number in np.unique(predicted):
            rows = predicted == number
            grades[rows] = self.trees[number].predict(features[rows])
        return grades


def fit(examples: Examples, grading: Grading) -> TwoStep:
    accuracies = cross_validate(examples, grading)
    return fit_with(max(accuracies, key=accuracies.__getitem__), examples, grading)


def fit_with(name: str, examples: Examples, grading: Grading) -> TwoStep:
    """Both steps, with one of the CLASSIFIERS."""
    classes = examples.classes(grading)
    trees = {int(number): _tree(examples[classes == number]) for number in np.unique(classes)}
    classifier = _classifier(name, examples.features, classes)
    return TwoStep(name, classifier, trees, len(grading.classes))


def cross_validate(examples: Examples, grading: Grading) -> dict[str, float]:
    """Each classifier's accuracy on learners that it did not see."""
    features, classes = examples.features, examples.classes(grading)
    correct = dict.fromkeys(CLASSIFIERS, 0)
    for train, test in folds(examples):
        for name in CLASSIFIERS:
            predicted = _classifier(name, features[train], classes[train]).predict(features[test])
            correct[name] += int((predicted == classes[test]).sum())
    return {name: count / len(classes) for name, count in correct.items()}


def folds(examples: Examples) -> list[tuple[Ints, Ints]]:
    """Rows to learn from and rows to score. A learner's rows, of any year, are on one side."""
    count = min(FOLDS, len(np.unique(examples.learner)))
    if count < 2:
        return []
    return list(GroupKFold(count).split(examples.features, groups=examples.learner))


def _classifier(name: str, features: Features, classes: Ints) -> Any:
    """With one class, or nothing to tell learners apart, only each class's share can be learnt."""
    present = np.unique(classes)
    # The discriminant measures in units of the spread within classes, so there must be some.
    groups = [classes == number for number in present] if name == _DISCRIMINANT else [slice(None)]
    if len(present) < 2 or not any(np.ptp(features[rows], axis=0).max() > 1e-9 for rows in groups):
        return DummyClassifier().fit(features, classes)
    with np.errstate(invalid="ignore"):  # its diagnostics, when the classes have one mean
        return CLASSIFIERS[name](len(classes)).fit(features, classes)


def _tree(examples: Examples) -> DecisionTreeRegressor:
    tree = DecisionTreeRegressor(min_samples_leaf=_leaf_size(len(examples)), random_state=0)
    return tree.fit(examples.features, examples.average)


def _leaf_size(n: int) -> int:
    """Leaves grow with the data, so that a tree does not memorise single learners."""
    return max(2, round(n**0.5))


def _scaled(estimator: Any) -> Any:
    return make_pipeline(StandardScaler(), estimator)


predict = fitted_weekly(fit)
VARIANTS = {name: fitted_weekly(partial(fit_with, name)) for name in CLASSIFIERS}
