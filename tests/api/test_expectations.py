"""Limits that the worker works out ahead must never change a verdict."""

import numpy as np
import pytest

from tests.support.demand import demand, hours
from tests.support.processes import eventually

PAST = 5 * 168
TIMES = hours(PAST + 60)
FLOW = demand(TIMES)


@pytest.fixture
def rested(sql):
    """Waits until the worker is done with a series, and tells whether it has limits ready."""

    def wait(series):
        query = (
            "SELECT expectation IS NOT NULL FROM series"
            " WHERE id = %s AND judge_at IS NULL AND prepare_at IS NULL"
        )
        return eventually(lambda: sql.execute(query, [series]).fetchone())[0]

    return wait


def judged(api, series):
    points = api.points(series, start=TIMES[PAST].isoformat())
    anomalies = [(each["kind"], each["start"], each["end"]) for each in api.anomalies(series)]
    return points, sorted(anomalies)


def assert_alike(api, series, twin):
    (points, anomalies), (twin_points, twin_anomalies) = judged(api, series), judged(api, twin)
    for name in ("expected", "lower", "upper", "deviation", "anomaly", "model_version"):
        ours, theirs = (np.array([p[name] for p in each], float) for each in (points, twin_points))
        np.testing.assert_allclose(ours, theirs, rtol=1e-5, err_msg=name)
    assert anomalies == twin_anomalies


def test_readings_that_come_one_by_one_are_judged_as_in_bulk(api, rested):
    flow = FLOW.copy()
    flow[PAST + 5] += 9
    flow[PAST + 12 : PAST + 16] += 9
    flow[PAST + 23] = float("nan")
    flow[PAST + 48 : PAST + 53] = flow[PAST + 48]  # stuck, though within the limits
    live, bulk = (api.trained_series(TIMES[:PAST], flow[:PAST]) for _ in range(2))
    api.feed(bulk, TIMES[PAST:], flow[PAST:], verdicts=True)
    ready = 0
    for at in range(PAST, len(TIMES)):
        api.feed(live, TIMES[at : at + 1], flow[at : at + 1], verdicts=True)
        ready += rested(live)
    assert ready > 40
    assert_alike(api, live, bulk)
    assert {kind for kind, _, _ in judged(api, live)[1]} == {"high", "frozen"}


def test_the_worker_judges_a_usual_reading_without_the_model(api, rested, sql):
    series = api.trained_series(TIMES[:PAST], FLOW[:PAST])
    assert rested(series)
    expected = api.forecast(series, horizon=1)["points"][0]["value"]
    sql.execute(
        "DELETE FROM models WHERE series_key = (SELECT key FROM series WHERE id = %s)", [series]
    )
    api.feed(series, TIMES[PAST : PAST + 1], FLOW[PAST : PAST + 1])
    rested(series)
    (point,) = judged(api, series)[0]
    assert (point["expected"], point["deviation"]) == (pytest.approx(expected, rel=1e-5), 0)


def correct(api, series, plan):
    api.feed(series, TIMES[PAST - 1 : PAST], FLOW[PAST - 1 : PAST] + 0.7)


def widen(api, series, plan):
    api.configure(series, min_size=15)


def replan(api, series, plan):
    api.feed(plan, TIMES[PAST : PAST + 1], [0.1])


@pytest.mark.parametrize("change", [correct, widen, replan])
def test_a_change_after_the_limits_were_worked_out_is_heeded(api, rested, sql, change):
    pumping = demand(TIMES, noise=3, seed=1) - demand(TIMES, noise=0)
    pumping[PAST] = 0
    flow, plan = FLOW + pumping, api.new_series(role="covariate")
    api.feed(plan, TIMES, pumping)
    pair = [api.trained_series(TIMES[:PAST], flow[:PAST], covariates=[plan]) for _ in range(2)]
    assert all(map(rested, pair))
    sql.execute("UPDATE series SET expectation = NULL WHERE id = %s", [pair[1]])
    for series in pair:
        change(api, series, plan)
        api.feed(series, TIMES[PAST : PAST + 1], flow[PAST : PAST + 1], verdicts=True)
    assert judged(api, pair[0])[0][0]["deviation"] == 0
    assert_alike(api, *pair)
