import numpy as np
import pytest

from tests.support.client import refusal
from tests.support.demand import demand, hours
from tests.support.processes import eventually

WEEK = 168
PAST = 4 * WEEK
TIMES = hours(7 * WEEK)
FLOW = demand(TIMES)


def issued(api, series, which):
    return api.read(f"/v1/series/{series}/issued/{which}")["points"]


def backtest(api, series, **wanted):
    return api.finished(api.ok("POST", f"/v1/series/{series}/backtests", json=wanted or None))


def test_forecasts_stay_as_issued_and_give_the_live_accuracy(api):
    series = api.trained_series(TIMES[:PAST], FLOW[:PAST])
    served = api.forecast(series)["points"]
    daily = eventually(lambda: issued(api, series, "daily"))
    assert [point["value"] for point in daily] == pytest.approx([p["value"] for p in served])
    assert issued(api, series, "next")[0]["value"] == pytest.approx(served[0]["value"], rel=1e-4)

    api.feed(series, TIMES[PAST:], FLOW[PAST:], verdicts=True)
    before = issued(api, series, "next"), issued(api, series, "daily")
    errors = [abs(p["value"] - real) for p, real in zip(before[0], FLOW[PAST:], strict=False)]
    accuracy = api.read(f"/v1/series/{series}/accuracy")
    assert (accuracy["next_slot"]["count"], accuracy["forecasts"]) == (3 * WEEK, 21)
    assert accuracy["next_slot"]["mae"] == pytest.approx(np.mean(errors))
    assert accuracy["by_lead"][-1]["last_lead"] == 336
    assert accuracy["horizon"]["mae"] < 0.4

    api.feed(series, [TIMES[-30]], [99], verdicts=True)
    assert (issued(api, series, "next"), issued(api, series, "daily")) == before


def test_a_day_s_forecast_is_the_one_that_was_served_after_a_delivery_across_midnight(api):
    series = api.trained_series(TIMES[: PAST + 6], FLOW[: PAST + 6])
    api.feed(series, TIMES[PAST + 6 : PAST + 30], FLOW[PAST + 6 : PAST + 30], verdicts=True)
    last = issued(api, series, "daily")[-336:]
    served = api.forecast(series)["points"]
    assert [point["time"] for point in last] == [point["time"] for point in served]


def test_no_forecast_is_lost_when_readings_leave_no_lull_and_the_model_changes(api):
    series = api.trained_series(TIMES[:PAST], FLOW[:PAST], method="seasonal")
    api.train(series)
    for at in range(PAST, PAST + 40):
        api.feed(series, TIMES[at : at + 1], FLOW[at : at + 1])
    eventually(lambda: api.points(series, start=TIMES[PAST + 39].isoformat())[0]["expected"])
    api.ok("POST", f"/v1/series/{series}/models/rollback")
    eventually(lambda: len(issued(api, series, "next")) == 41)
    assert {point["model_version"] for point in issued(api, series, "next")[1:40]} == {2}


def test_old_forecasts_are_dropped(api):
    series = api.trained_series(TIMES[:PAST], FLOW[:PAST], keep_forecasts="P2D")
    api.feed(series, TIMES[PAST:], FLOW[PAST:], verdicts=True)
    assert len(issued(api, series, "next")) == 49
    assert len({point["origin"] for point in issued(api, series, "daily")}) == 3


def test_accuracy_is_empty_before_any_forecast(api):
    accuracy = api.read(f"/v1/series/{api.new_series()}/accuracy")
    assert (accuracy["next_slot"]["count"], accuracy["horizon"]["mae"]) == (0, None)


def test_a_backtest_scores_the_method_beside_seasonal(api):
    series = api.new_series()
    api.feed(series, TIMES, FLOW)
    result = backtest(api, series, origins=2)["result"]
    assert result["origins"][-1] == TIMES[-336].isoformat()
    assert [each["method"] for each in result["methods"]] == ["backprop", "seasonal"]
    for each in result["methods"]:
        assert each["count"] == sum(group["count"] for group in each["by_lead"]) == 2 * 336
        assert 0.2 < each["mae"] < each["rmse"] < 0.5
        assert each["coverage"] > 0.8


def test_a_backtest_compares_several_candidates_on_the_same_origins(api):
    series = api.new_series()
    api.feed(series, TIMES, FLOW)
    small = {"method": "backprop", "method_settings": {"units": 4}}
    methods = backtest(api, series, methods=["backprop", small], origins=2, horizon=24)["result"][
        "methods"
    ]
    assert sorted(str(each["method_settings"]) for each in methods) == ["{'units': 4}", "{}", "{}"]
    assert [each["mae"] for each in methods] == sorted(each["mae"] for each in methods)
    assert {each["count"] for each in methods} == {48}


def test_a_backtest_says_what_it_lacks(api):
    series = api.new_series()
    api.feed(series, TIMES[:400], FLOW[:400])
    assert "shorter `horizon`" in backtest(api, series)["error"]
    unknown = api.post(f"/v1/series/{series}/backtests", json={"methods": ["magic"]})
    assert "magic" in refusal(unknown, 422)
