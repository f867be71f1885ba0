import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.support.study import WORDING, sent, table
from trustcast.study import responses, statistics
from trustcast.study.analysis import EVERYONE, analyse


def significant(findings, group=EVERYONE):
    tests = findings.differences
    return tests[(tests.group == group) & (tests.p_holm < 0.05)]


def test_a_planted_effect_is_found_in_both_scores_and_credited_to_the_right_explanation():
    findings = analyse(table(sent(80, {"bars": 1.0}, careless=0.05)), WORDING)
    found = significant(findings)
    assert {"trust", "satisfaction"} <= set(found[found.test == "kruskal_wallis"].measure)
    means = findings.means.set_index(["measure", "explanation"])["mean"]
    assert means["trust"].idxmax() == "bars"
    assert means["trust"]["bars"] - means["trust"].drop("bars").mean() == pytest.approx(1, abs=0.3)
    assert means["trust_1"].idxmin() == "bars"  # items are reported as they were answered


def test_where_nothing_is_planted_the_correction_keeps_false_findings_rare():
    studies = [analyse(table(sent(30, seed=seed)), WORDING) for seed in range(40)]
    assert sum(len(significant(findings)) > 0 for findings in studies) <= 3
    assert sum((findings.differences.p < 0.05).any() for findings in studies) > 3


def test_an_effect_in_one_group_is_not_found_in_the_other():
    rows = table(sent(60, {"range": -1.5}, 1, "evening"), sent(60, {}, 2, "day"))
    findings = analyse(rows, WORDING)
    assert "trust" in set(significant(findings, "evening").measure)
    assert significant(findings, "day").empty


def test_the_tests_agree_with_scipy_run_on_the_export():
    rows = table(sent(40, {"bars": 0.5}, careless=0.05))
    findings = analyse(rows, WORDING)
    export = responses.pseudonymous(rows).query("left_out == '' and screen != 'usability'")
    tests = findings.differences.set_index(["measure", "test"])
    expected = stats.kruskal(*[each for _, each in export.groupby("screen").trust_7])
    assert tests.p["trust_7", "kruskal_wallis"] == pytest.approx(expected.pvalue)

    bars = export[export.screen == "bars"].trust_7
    row = findings.means.set_index(["measure", "explanation"]).loc["trust_7", "bars"]
    assert row.p == pytest.approx(stats.shapiro(bars).pvalue)
    assert (row.low, row.high) == pytest.approx(stats.ttest_1samp(bars, 0).confidence_interval())
    rho = findings.correlations.set_index("item").satisfaction_2["trust_1"]
    assert rho == pytest.approx(stats.spearmanr(export.trust_1, export.satisfaction_2).statistic)
    assert rho < -0.3


def test_with_no_gaps_the_within_learner_test_is_friedmans():
    scores = np.random.default_rng(0).integers(1, 6, (30, 4)) + np.array([0.0, 0, 0, 1])
    found, expected = statistics.skillings_mack(scores), stats.friedmanchisquare(*scores.T)
    assert (found.statistic, found.df, found.p) == pytest.approx((expected[0], 3, expected[1]))


def test_with_gaps_the_within_learner_test_keeps_its_error_rate_and_finds_an_effect():
    chance, p = np.random.default_rng(0), {0: [], 1: []}
    for _ in range(400):
        scores = (chance.normal(size=(40, 5)) + chance.normal(0, 3, (40, 1))).round()
        scores[chance.random(scores.shape) < [0, 0.1, 0.2, 0.3, 0.6]] = np.nan
        for effect, found in p.items():
            found.append(statistics.skillings_mack(scores + np.eye(5)[1] * effect).p)
    assert stats.kstest(p[0], "uniform").pvalue > 0.05
    assert np.mean(np.array(p[1]) < 0.05) > 0.9


@pytest.mark.parametrize("seed", range(5))
def test_holm_rejects_just_what_its_step_down_rule_does(seed):
    p = np.random.default_rng(seed).random(12) ** 5
    rejected = []
    for done, value in enumerate(sorted(p)):
        if value > 0.05 / (len(p) - done):
            break
        rejected.append(value)
    assert sorted(p[statistics.holm(p) <= 0.05]) == rejected


def test_the_usability_score_follows_the_usual_rule():
    screen_answers = sent(12)
    given = (4, 2, 5, 1, 3, 2, 4, 4, 5, 1)
    screen_answers["given"] = [
        given if row.screen == "usability" else row.given for row in screen_answers.itertuples()
    ]
    points = sum(answer - 1 for answer in given[::2]) + sum(5 - answer for answer in given[1::2])
    assert analyse(table(screen_answers), WORDING).usability["mean"].item() == pytest.approx(
        2.5 * points
    )


def test_measured_trust_that_follows_computed_trust_is_seen_to():
    screen_answers = sent(60)
    assert analyse(table(screen_answers), WORDING).agreement.p > 0.05
    felt = table(screen_answers).groupby("participant").trust.transform("mean")
    findings = analyse(table(screen_answers.assign(computed_trust=(felt - 1) / 6)), WORDING)
    assert findings.agreement.statistic > 0.99
    assert findings.computed["mean"].tolist() == pytest.approx(findings.computed.computed.tolist())


def test_identical_answers_give_no_finding_and_no_error():
    screen_answers = sent(12)
    screen_answers["given"] = [(3,) * len(given) for given in screen_answers.given]
    findings = analyse(table(screen_answers), WORDING)
    assert findings.differences.p.isna().all() and findings.means.p.isna().all()


@pytest.mark.parametrize("size", [0, 1, 9])
def test_fewer_than_ten_participants_give_no_figure(size):
    findings = analyse(table(sent(size, group="a")), WORDING)
    assert all(each.empty for each in vars(findings).values() if isinstance(each, pd.DataFrame))
    assert findings.agreement is None


def test_a_group_of_three_is_withheld_and_cannot_be_worked_out_from_the_others():
    rows = table(sent(30, group="large"), sent(12, group="middling"), sent(3, group="tiny"))
    findings = analyse(rows, WORDING)
    assert set(findings.means.group) == set(findings.usability.group) == {EVERYONE, "large"}
    assert set(responses.pseudonymous(rows).group) == {"", "large"}


def test_in_the_export_nobody_is_singled_out_by_group_and_prediction():
    export = responses.pseudonymous(table(sent(90, group="a"), sent(25, group="b")))
    alike = export.groupby(["group", "predicted", "computed_band"]).participant.nunique()
    assert len(alike) and alike.min() >= 10
    assert export.predicted.isna().any() and "computed_trust" not in export
