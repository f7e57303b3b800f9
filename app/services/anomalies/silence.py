"""Notice when a live feed stops. Some senders never raise an error, so only we can."""

from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

import numpy as np
from sqlalchemy import Connection, Engine

from app import storage
from app.services.anomalies import paging, records
from app.storage.series import Series
from app.times import now, to_datetime
from models.readings import Readings

# A delivery that reaches further back than this is history being loaded.
_LIVE = timedelta(days=2)
_LONGEST_LEARNT = timedelta(hours=26)
_HALF_LIFE = timedelta(days=2)
_AT_ONCE = 100
_UNWATCHED = timedelta(minutes=2)


def deadline(series: Series) -> datetime | None:
    settings = series.settings
    if not series.heard_at or "silent" not in settings.alarm_kinds:
        return None
    if settings.silent_after:
        return series.heard_at + settings.silent_after
    if settings.role == "covariate" or settings.sampling == "on_change":
        return None
    pause = max(timedelta(seconds=series.usual_pause), settings.step)
    return series.heard_at + pause * 1.5 + settings.step * 1.5


def next_look(before: Series, series: Series) -> datetime | None:
    """A series' `silent_at` after a change of its settings."""
    old, new = deadline(before), deadline(series)
    if new == old:
        return series.silent_at
    is_reported = old and not series.silent_at
    # A time in the past would look as if nobody had been watching.
    return max(new, now()) if new and not is_reported else None


def hear(connection: Connection, series: Series, batch: Readings) -> dict[str, Any]:
    """End the silence of a locked series if the batch is news. Returns its fields to change."""
    times, present = batch.times[~np.isnan(batch.usable)], now()
    if not times.size:
        return {}
    oldest, newest = to_datetime(int(times[0])), to_datetime(int(times[-1]))
    live_from = present - _LIVE - series.settings.step
    expected = series.heard_at or series.settings.silent_after
    if (newest if expected else oldest) < live_from:
        return {}
    if series.heard_at and series.silent_at != (deadline(series) or present):
        for anomaly in storage.anomalies.reaching(connection, series.key, present):
            if anomaly.kind == "silent" and anomaly.state == "open":
                records.close(connection, series, anomaly, present, outcome="returned")
    # A feed that delivers once a day teaches us to wait a day. After an outage, that fades again.
    pause = present - series.heard_at if series.heard_at else newest - oldest
    remembered = series.usual_pause * 0.5 ** (max(pause, timedelta(0)) / _HALF_LIFE)
    usual = round(max(min(pause, _LONGEST_LEARNT).total_seconds(), remembered))
    heard = replace(series, heard_at=present, usual_pause=usual)
    return {"heard_at": present, "usual_pause": usual, "silent_at": deadline(heard)}


def open_due(engine: Engine) -> bool:
    """Report the feeds that are overdue. False if there were none."""
    with engine.begin() as connection:
        due = storage.series.claim_due(connection, "silent_at", _AT_ONCE)
        for series in due:
            _report(connection, series)
    return bool(due)


def _report(connection: Connection, series: Series) -> None:
    present, due = now(), deadline(series)
    if due and series.heard_at and present - (series.silent_at or present) > _UNWATCHED:
        # The service itself was away, so the feed gets its time anew to get through.
        storage.series.change(connection, series, silent_at=present + (due - series.heard_at))
        return
    known = storage.anomalies.reaching(connection, series.key, present)
    anomaly = next((a for a in known if a.kind == "silent" and a.state == "open"), None)
    if anomaly is None:
        anomaly = storage.anomalies.add(
            connection, series.key, kind="silent", start=series.heard_at, opened=present
        )
    anomaly = paging.tell(connection, series, anomaly, present)
    # A muted one is looked at again, in case the silence outlasts the planned work.
    again = present + min(series.settings.step, timedelta(minutes=5)) if anomaly.muted else None
    storage.series.change(connection, series, silent_at=again)
