import numpy as np
import pytest

from trustcast.course.grading import Grading
from trustcast.models.examples import Examples
from trustcast.models.predictors import two_step

GRADING = Grading.usual(20)
# A ResourceWarning comes from any earlier test whose garbage is collected meanwhile.
pytestmark = pytest.mark.filterwarnings("error", "ignore::ResourceWarning")


def examples(features, average, learner=None):
    n = len(average)
    learner = np.arange(n) if learner is None else learner
    unread = np.zeros(n, int), np.zeros(n), np.zeros((n, 2, 2))
    return Examples(features, np.asarray(average), learner.astype(np.uint64), *unread)


def test_folds_never_split_a_learner_and_score_each_row_once():
    learner = np.random.default_rng(0).integers(30, size=200)
    folds = two_step.folds(examples(np.zeros((200, 1)), np.zeros(200), learner))
    assert len(folds) == 5
    assert not any(set(learner[seen]) & set(learner[unseen]) for seen, unseen in folds)
    assert sorted(np.concatenate([unseen for _, unseen in folds])) == list(range(200))


def test_memorising_a_learner_earns_no_accuracy():
    rng, learner = np.random.default_rng(0), np.repeat(np.arange(60), 10)
    features, average = rng.normal(size=(60, 4)), rng.choice([0.2, 0.9], 60)
    accuracies = two_step.cross_validate(
        examples(features[learner], average[learner], learner), GRADING
    )
    assert len(accuracies) == 6
    assert max(accuracies.values()) < 0.72


def test_the_classifier_that_suits_the_data_is_chosen():
    x = np.random.default_rng(0).uniform(-1, 1, (400, 8))
    slope, squares = x.sum(axis=1) > 0, x[:, 0] * x[:, 1] > 0
    straight = two_step.fit(examples(x, np.where(slope, 0.9, 0.2)), GRADING)
    chequered = two_step.fit(examples(x[:, :2], np.where(squares, 0.9, 0.2)), GRADING)
    assert straight.chosen in {"logistic regression", "linear discriminant"}
    assert chequered.chosen in {"nearest neighbours", "random forest", "decision tree"}


def test_the_grade_follows_the_marks_and_lies_in_the_class_predicted():
    x = np.random.default_rng(0).random((500, 2))
    model = two_step.fit(examples(x[:400], x[:400, 0]), GRADING)
    grade = model.grade(x[400:])
    assert np.abs(grade - x[400:, 0]).mean() < 0.03
    assert (GRADING.classify(20 * grade) == model.probabilities(x[400:]).argmax(axis=1)).all()


@pytest.mark.parametrize("name", two_step.CLASSIFIERS)
@pytest.mark.parametrize(
    ("features", "average"),
    [
        (np.arange(16.0).reshape(8, 2), [0.9] * 8),
        (np.ones((8, 2)), [0.9, 0.1] * 4),
        (np.arange(16.0).reshape(8, 2), [0.9] * 7 + [0.1]),
        (np.tile(np.eye(2), (4, 1)), [0.9, 0.1] * 4),
        (np.tile(np.eye(2), (4, 1)), [0.9, 0.9, 0.1, 0.1] * 2),
        (np.ones((1, 2)), [0.1]),
    ],
    ids=["one class", "nothing known", "one exception", "two points", "no signal", "one learner"],
)
def test_a_thin_history_still_gives_each_class_its_column(name, features, average):
    probabilities = two_step.fit_with(name, examples(features, average), GRADING).probabilities(
        features
    )
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert probabilities.shape == (len(features), 3)
    assert not probabilities[:, 1].any()


def test_classes_that_a_feature_parts_exactly_are_learnt():
    features = np.tile(np.eye(2), (20, 1))
    model = two_step.fit(examples(features, [0.9, 0.1] * 20), GRADING)
    assert model.probabilities(np.eye(2)).argmax(axis=1).tolist() == [0, 2]
