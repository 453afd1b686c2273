"""The metrics agree with scikit-learn's, and intervals with SciPy's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats
from sklearn import metrics

from jaxlogreg import Status
from jaxlogreg.evaluation.metrics import METRICS, score
from jaxlogreg.experiments.config import Config
from jaxlogreg.experiments.outcomes import Result
from jaxlogreg.experiments.settings import DataSettings, Settings
from jaxlogreg.experiments.summaries import best, summarise


def score_one(logits, y, threshold=0.5):
    logits, y = np.asarray(logits, float), np.asarray(y)
    [[scores]] = score(logits[None], y[None], [threshold])
    return scores


def assert_matches(scores, expected):
    for name, value in expected.items():
        assert_allclose(scores[name], value, rtol=1e-12, err_msg=name)


@pytest.mark.parametrize("decimals", [0, 1, 12], ids=["many ties", "some ties", "no ties"])
def test_a_batch_of_two_class_models(decimals):
    rng = np.random.default_rng(decimals)
    y = (rng.random((6, 90)) < np.linspace(0.1, 0.8, 6)[:, None]).astype(int)
    logits, thresholds = (y + rng.normal(-0.5, 1.5, y.shape)).round(decimals), [0.1, 0.5, 0.8]
    batch = score(logits, y, thresholds)
    for by_threshold, labels, p in zip(batch, y, special.expit(logits), strict=True):
        for scores, threshold in zip(by_threshold, thresholds, strict=True):
            expected = {
                "log_loss": metrics.log_loss(labels, p),
                "roc_auc": metrics.roc_auc_score(labels, p),
                "average_precision": metrics.average_precision_score(labels, p),
                "brier": metrics.brier_score_loss(labels, p),
                "accuracy": metrics.accuracy_score(labels, p >= threshold),
                "precision": metrics.precision_score(labels, p >= threshold),
                "recall": metrics.recall_score(labels, p >= threshold),
                "confusion": metrics.confusion_matrix(labels, p >= threshold),
            }
            assert_matches(scores, expected)


@pytest.mark.parametrize(("n_classes", "n_present"), [(3, 3), (12, 12), (5, 4)])
def test_many_classes_with_ties_and_one_absent_from_the_rows(n_classes, n_present):
    rng = np.random.default_rng(n_classes)
    y, labels = rng.permutation(200) % n_present, range(n_classes)
    logits = rng.normal(0, 2, (30, n_classes))[rng.integers(30, size=200)]
    p, scores = special.softmax(logits, axis=1), score_one(logits, y)
    members, p_present = np.eye(n_present)[y], p[:, :n_present]
    expected = {
        "log_loss": metrics.log_loss(y, p, labels=labels),
        "roc_auc": metrics.roc_auc_score(members, p_present),
        "average_precision": metrics.average_precision_score(members, p_present),
        "brier": metrics.brier_score_loss(y, p, labels=labels),
        "accuracy": metrics.accuracy_score(y, p.argmax(axis=1)),
        "confusion": metrics.confusion_matrix(y, p.argmax(axis=1), labels=labels),
    }
    assert_matches(scores, expected)
    assert scores["precision"] is scores["recall"] is None


@pytest.mark.parametrize("lowest", [-np.inf, -1e30])
def test_a_class_absent_from_training_leaves_the_scores_finite(lowest):
    logits = np.c_[np.random.default_rng(0).normal(size=(30, 2)), np.full(30, lowest)]
    y, p = np.arange(30) % 3, special.softmax(logits, axis=1)
    expected = {
        "log_loss": metrics.log_loss(y, p),
        "roc_auc": metrics.roc_auc_score(y, p, multi_class="ovr"),
        "brier": metrics.brier_score_loss(y, p),
    }
    assert_matches(score_one(logits, y), expected)
    one_class = score_one([lowest] * 2, [0, 1])
    assert_matches(one_class, {"log_loss": metrics.log_loss([0, 1], [0, 0]), "roc_auc": 0.5})


def test_saturated_probabilities_are_ranked_by_their_logits_and_clipped_in_the_loss():
    logits, y = np.array([900.0, 1000, 1100, 1200]), np.array([0, 1, 0, 1])
    expected = {
        "roc_auc": metrics.roc_auc_score(y, logits),
        "log_loss": metrics.log_loss(y, special.expit(logits)),
    }
    assert_matches(score_one(logits, y), expected)
    assert_matches(score_one(np.c_[0 * logits, logits, -logits], y), expected)


def test_what_is_undefined_is_none():
    no_positives = score_one([-1, -2], [0, 0])
    undefined = {name for name, value in no_positives.items() if value is None}
    assert undefined == {"roc_auc", "average_precision", "precision", "recall"}
    assert score_one([-1, 2], [0, 1], threshold=0)["recall"] == 1
    assert score_one([-1, 2], [0, 1], threshold=1)["recall"] == 0
    for scores in (score_one([np.nan, 1], [0, 1]), score_one([], np.zeros(0, int))):
        assert set(scores.values()) == {None}


def test_a_summary_has_students_interval_within_the_range_of_its_metric():
    settings = Settings(data=DataSettings(source="wdbc"))

    def result(combination, value, status=Status.CONVERGED):
        scores = dict.fromkeys(METRICS, value)
        return Result(settings, status, 1.0, None, 1, scores, scores, 0.0, combination)

    values = [0.99, 0.7, 0.95, 1.0]
    results = [*(result(0, value) for value in values), result(0, None, Status.DIVERGED)]
    many, one = summaries = summarise(Config("", [settings] * 2, {}), [*results, result(1, 0.5)])
    low, high = stats.t.interval(0.95, 3, np.mean(values), stats.sem(values))
    assert_allclose(many.test["log_loss"], (np.mean(values), low, high, 4))
    assert many.test["accuracy"].high == 1 < high
    assert many.statuses == {Status.CONVERGED: 4, Status.DIVERGED: 1}
    assert (one.test["brier"], one.gap) == ((0.5, None, None, 1), None)
    assert best(summaries) is one
