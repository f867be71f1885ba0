import numpy as np

from trustcast.prediction.table import class_sets


def test_a_certain_prediction_has_its_own_class_alone_in_its_set():
    assert class_sets(np.eye(3), np.arange(3)).tolist() == np.eye(3, dtype=bool).tolist()


def test_a_set_is_not_empty_where_no_class_is_likely_and_the_others_are_certain():
    beliefs = np.array([[1, 0, 0, 0]] * 99 + [[0.3, 0.3, 0.2, 0.2]])
    assert class_sets(beliefs, np.zeros(100, int))[-1].tolist() == [True, False, False, False]
