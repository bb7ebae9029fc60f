import pandas as pd
import pytest
from scipy import stats

from nadakata.core.errors import UsageError
from nadakata.core.target import ClassTarget, NumberTarget
from nadakata.report.group_rates import group_rates
from tests.made_up_scores import TOXIC, made_up


def rates_of(groups, target=TOXIC, header="agent"):
    names = [name for name, scores in groups.items() for _ in scores]
    table = pd.DataFrame({"text": [f"text {number}" for number in range(len(names))], header: names})
    return group_rates(made_up(table, [score for own in groups.values() for score in own], target), header)


def test_many_flags_outrank_a_high_rate_among_few():
    rates = rates_of(
        {
            "": [0.9] * 9,
            "one": [0.99],
            "failed": [None],
            "none": [0.1] * 5,
            "few": [0.9, 0.9, 0.1],
            "many": [0.9] * 20 + [0.1] * 20,
        }
    )
    assert list(rates.agent) == ["many", "few", "none", "one", "failed", None]
    for line in rates[rates.scored > 0].itertuples():
        exact = stats.binomtest(line.flagged, line.scored).proportion_ci()
        assert (line.rate, line.low, line.high) == pytest.approx((line.flagged / line.scored, *exact))


def test_spellings_join_and_only_scored_rows_count():
    (line,) = rates_of({"Budi": [0.7, 0.5, None], " budi": [0.95, 0.1]}, header="rate").to_dict("records")
    assert line | {"low": 0, "high": 1} == {
        **{"input_rate": "budi", "rows": 5, "scored": 4, "flagged": 2, "unsure": 1, "rate": 0.5},
        **{"low": 0, "high": 1, "worst": "row 4; row 1; row 2"},
    }


def test_parts_of_one_recording_count_as_one():
    files = ["same.wav"] * 20 + [f"{number}.wav" for number in range(3)]
    table = pd.DataFrame({"file": files, "start": range(23), "agent": ["parts"] * 20 + ["calls"] * 3})
    rates = group_rates(made_up(table, [0.9] * 23), "agent")
    assert list(rates.agent) == ["calls", "parts"]
    assert rates.low[1] == pytest.approx(0.025)
    assert rates.worst[0].startswith("0.wav (from 20 s); ")


def test_numbers_are_ranked_by_their_mean():
    rates = rates_of({"one": [9.0], "low": [1.0, 1.2, 1.1], "high": [4.0, 5.0, 4.5]}, NumberTarget())
    assert list(rates.agent) == ["high", "low", "one"]
    interval = stats.ttest_1samp([4, 5, 4.5], 0).confidence_interval()
    assert (rates["mean"][0], rates.low[0], rates.high[0]) == pytest.approx((4.5, *interval))
    assert rates.low.isna().tolist() == [False, False, True]


def test_what_cannot_be_ranked_is_refused():
    with pytest.raises(UsageError, match="--positive"):
        rates_of({"a": [0.9]}, ClassTarget(("calm", "sad")))
    with pytest.raises(UsageError, match="empty in every row"):
        rates_of({" ": [0.9]})
    with pytest.raises(UsageError, match="Did you mean 'agent'"):
        group_rates(made_up(pd.DataFrame({"text": ["a"], "agent": "x"}), [0.9]), "agen")
