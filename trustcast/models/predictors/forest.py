"""The paper's model: a random forest for each week, on past learners at that point of the year."""

from dataclasses import dataclass

import numpy as np
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from trustcast.arrays import Floats
from trustcast.course.grading import Grading
from trustcast.features import Features
from trustcast.models.examples import Examples
from trustcast.models.interface import fitted_weekly


@dataclass(frozen=True)
class Forest:
    classifier: RandomForestClassifier
    regressor: RandomForestRegressor
    n_classes: int

    def probabilities(self, features: Features) -> Floats:
        probabilities = np.zeros((len(features), self.n_classes))
        probabilities[:, self.classifier.classes_] = self.classifier.predict_proba(features)
        return probabilities

    def grade(self, features: Features) -> Floats:
        return np.asarray(self.regressor.predict(features))


def fit(examples: Examples, grading: Grading) -> Forest:
    classifier = RandomForestClassifier(random_state=0)
    regressor = RandomForestRegressor(30, min_samples_leaf=5, max_features=0.3, random_state=0)
    return Forest(
        classifier.fit(examples.features, examples.classes(grading)),
        regressor.fit(examples.features, examples.average),
        len(grading.classes),
    )


predict = fitted_weekly(fit)
