from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from tests.support.client import refusal
from tests.support.demand import demand, hours
from tests.support.processes import eventually

WEEK = 168
PAST = 5 * WEEK
TIMES = hours(PAST + 2 * WEEK)
FLOW = demand(TIMES)


@pytest.fixture
def series(api):
    return api.trained_series(TIMES[:PAST], FLOW[:PAST], unit="L/s")


def send(api, series, first, extra):
    part = slice(PAST + first, PAST + first + len(extra))
    return api.feed(series, TIMES[part], FLOW[part] + extra, verdicts=True)["verdicts"]


def act(api, anomaly, action, **body):
    return api.ok("POST", f"/v1/anomalies/{anomaly['id']}/{action}", json=body or None)


def outline(anomalies):
    return [(each["kind"], each["start"], each["end"], each["state"]) for each in anomalies]


def time(slot):
    return TIMES[PAST + slot].isoformat()


def test_a_long_burst_is_one_record_and_never_becomes_expected(api, series):
    verdicts = send(api, series, 0, [0] * 4 + [6] * 48)
    (burst,) = api.anomalies(series)
    assert outline([burst]) == [("high", time(4), None, "open")]
    assert verdicts[-1]["expected"] == pytest.approx(FLOW[PAST + 51], abs=1.5)
    assert api.forecast(series, horizon=1)["points"][0]["value"] > FLOW[PAST + 52] + 3

    api.train(series)
    assert api.read(f"/v1/series/{series}/models")["items"][0]["trained_slots"] <= PAST + 4
    send(api, series, 52, [6] * 2 + [0] * 30)
    (over,) = api.anomalies(series)
    assert (over["id"], over["end"], over["outcome"]) == (burst["id"], time(54), "returned")
    assert over["excess_volume"] == pytest.approx(6 * 50 * 3.6, rel=0.1)
    assert (over["volume_unit"], round(over["peak"])) in (("m3", 6), ("m3", 7))


def test_singly_in_bulk_and_twice_give_the_same(api, series):
    extra = np.array([0, 7, 0, 7, 7, np.nan, 7, 7, 0, 0, 0, 0, 0, 0, -7, -7, -7, 0, 0])
    other = api.trained_series(TIMES[:PAST], FLOW[:PAST], unit="L/s")
    send(api, other, 0, extra)
    send(api, other, 0, extra)
    for at in range(len(extra)):
        send(api, series, at, extra[at : at + 1])
    assert len(api.anomalies(series)) == 2
    assert sorted(outline(api.anomalies(series))) == sorted(outline(api.anomalies(other)))
    one, two = (
        np.array([list(point.values())[1:] for point in api.points(name)[PAST:]], float)
        for name in (series, other)
    )
    np.testing.assert_allclose(one, two, rtol=1e-4)


@pytest.mark.parametrize("model_is_kept", [True, False])
def test_flags_follow_late_and_corrected_readings(api, series, sql, model_is_kept):
    send(api, series, 0, [0, 7, 7, 7, *[0] * 12])
    (burst,) = api.anomalies(series)
    act(api, burst, "comments", text="<b>Hydrant</b>")
    if not model_is_kept:
        api.train(series)
        sql.execute(
            "DELETE FROM models USING series WHERE key = series_key AND id = %s AND version = 1",
            [series],
        )
    send(api, series, 1, [0])
    assert [(each["id"], each["start"]) for each in api.anomalies(series)] == [
        (burst["id"], time(2))
    ]
    send(api, series, 2, [0])
    assert api.anomalies(series) == []
    (withdrawn,) = api.anomalies(series, state="withdrawn")
    assert withdrawn["notes"][0]["text"] == "<b>Hydrant</b>"
    assert [point["deviation"] for point in api.points(series)[PAST : PAST + 5]] == [0, 0, 0, 1, 0]


def test_a_late_reading_completes_a_run(api, series):
    send(api, series, 0, [0, 7, np.nan, *[0] * 8])
    assert api.anomalies(series) == []
    send(api, series, 2, [7])
    assert outline(api.anomalies(series)) == [("high", time(1), time(3), "closed")]


def test_marking_a_burst_as_false_raises_no_alarm_when_flow_returns(api, series):
    send(api, series, 0, [9] * 3)
    assert act(api, api.anomalies(series)[0], "false-alarm")["false_alarm"]
    send(api, series, 3, [0] * 30)
    assert outline(api.anomalies(series)) == [("high", time(0), time(3), "closed")]


def test_an_outage_does_not_make_a_burst_normal(api, series):
    send(api, series, 0, [9] * 4)
    send(api, series, 11 * 24, [9] * 10)
    assert outline(api.anomalies(series)) == [("high", time(0), None, "open")]


def test_a_correction_that_joins_two_anomalies_leaves_one(api, series):
    send(api, series, 0, [9] * 4 + [0] * 6 + [9] * 5)
    assert len(api.anomalies(series)) == 2
    send(api, series, 4, [9] * 6)
    assert outline(api.anomalies(series)) == [("high", time(0), None, "open")]


def test_a_meter_that_comes_unstuck_raises_no_burst(api, series):
    api.feed(series, TIMES[PAST : PAST + 12], [0] * 12, verdicts=True)
    for at in range(12, 20):
        send(api, series, at, [0])
    assert api.anomalies(series, state="open") == api.anomalies(series, kind="high") == []


def test_an_accepted_level_alarms_no_more(api, series):
    send(api, series, 0, [6] * 30)
    (burst,) = api.anomalies(series, acknowledged=False)
    assert act(api, burst, "acknowledge")["state"] == "open"
    closed = act(api, burst, "accept", text="New estate")
    assert closed["outcome"] == "accepted"
    assert [note["author"] for note in closed["notes"]] == ["admin key"] * 2
    send(api, series, 30, [6])
    send(api, series, 31, [6] * 100)
    assert outline(api.anomalies(series)) == [("high", time(0), time(30), "closed")]
    refusal(api.post(f"/v1/anomalies/{burst['id']}/accept"), 409)


def test_after_seven_days_the_service_accepts_a_new_level_on_record(api, series):
    send(api, series, 0, [6] * 2 * WEEK)
    (burst,) = api.anomalies(series, kind="high")
    assert (burst["outcome"], burst["end"][:10]) == ("accepted", time(WEEK)[:10])
    assert [(note["author"], note["action"]) for note in burst["notes"]] == [
        ("Metercast", "accept")
    ]


def test_min_size_keeps_small_departures_quiet(api, series):
    api.configure(series, min_size=5)
    assert {each["deviation"] for each in send(api, series, 0, [3] * 6)} == {0}


def test_a_stuck_meter_is_frozen_until_it_moves(api, series):
    api.feed(series, TIMES[PAST : PAST + 48], [20.0] * 48, verdicts=True)
    (stuck,) = api.anomalies(series, kind="frozen", state="open")
    send(api, series, 48, [0] * 12)
    assert [each["id"] for each in api.anomalies(series, kind="frozen", state="closed")] == [
        stuck["id"]
    ]
    assert len(api.anomalies(series)) <= 2


def test_a_slow_leak_raises_night_flow(api):
    times = hours(14 * WEEK)
    flow = demand(times) + np.clip(np.arange(len(times)) / (3 * WEEK) - 3.4, 0, 1) * 2.5
    series = api.trained_series(times[: 10 * WEEK], flow[: 10 * WEEK])
    api.feed(series, times[10 * WEEK :], flow[10 * WEEK :], verdicts=True)
    assert len(api.anomalies(series, kind="night_flow", state="open")) == 1
    nights = api.read(f"/v1/series/{series}/nights")["nights"]
    assert len(nights) >= 14 * 7 - 1
    assert nights[-1]["value"] - nights[0]["value"] == pytest.approx(2.5, abs=0.8)


def test_a_live_feed_that_stops_is_silent_until_it_returns(api):
    live, loaded = (api.new_series(silent_after="PT1S") for _ in range(2))
    api.feed(loaded, TIMES[:3], FLOW[:3])
    api.feed(live, [datetime.now(UTC) - timedelta(hours=1)], [1])
    (silence,) = eventually(lambda: api.anomalies(live, kind="silent", state="open"))
    api.configure(live, silent_after="PT1H")
    api.feed(live, [datetime.now(UTC)], [2])
    assert [(each["id"], each["state"]) for each in api.anomalies(live)] == [
        (silence["id"], "closed")
    ]
    assert api.anomalies(loaded) == []


def test_a_shorter_patience_counts_from_the_last_reading(api, sql):
    series = api.new_series(silent_after="P1D")
    api.feed(series, [datetime.now(UTC)], [1])
    sql.execute("UPDATE series SET heard_at = now() - interval '10 hours' WHERE id = %s", [series])
    api.configure(series, silent_after="PT6H")
    eventually(lambda: api.anomalies(series, kind="silent", state="open"))


def test_a_feed_is_not_blamed_for_the_time_that_the_service_was_away(api, sql):
    series = api.new_series()
    api.feed(series, [datetime.now(UTC)], [1])
    sql.execute(
        "UPDATE series SET heard_at = heard_at - interval '1 day',"
        " silent_at = silent_at - interval '1 day' WHERE id = %s",
        [series],
    )
    renewed = "SELECT FROM series WHERE id = %s AND silent_at > now() + interval '2 hours'"
    eventually(lambda: sql.execute(renewed, [series]).rowcount)
    assert api.anomalies(series) == []
    sql.execute("UPDATE series SET silent_at = now() WHERE id = %s", [series])
    eventually(lambda: api.anomalies(series, kind="silent", state="open"))


def test_a_preview_shows_what_a_sensitivity_would_have_flagged(api):
    series, flow = api.new_series(), FLOW.copy()
    flow[PAST + 100 : PAST + 104] += 5
    api.feed(series, TIMES, flow)

    def found(**settings):
        path = f"/v1/series/{series}/alarm-previews"
        job = api.finished(api.ok("POST", path, json={"days": 14, **settings}))
        return [(each["start"], each["end"]) for each in job["result"]["anomalies"]]

    assert found() == [(time(100), time(104))]
    assert found(min_size=9) == []
    assert api.anomalies(series) == []


def test_an_excluded_period_is_not_trained_on(api, series):
    path, models = f"/v1/series/{series}/exclusions", f"/v1/series/{series}/models"
    period = api.ok("POST", path, json={"start": "2024-01-03", "end": "2024-01-05"})
    assert api.read(path)["items"] == [period]
    api.train(series)
    assert api.read(models)["items"][0]["trained_slots"] == PAST - 48
    api.ok("POST", f"{path}/{period['id']}/cancel")
    api.train(series)
    assert api.read(models)["items"][0]["trained_slots"] == PAST
