"""Judge complete slots in time order, each from earlier slots only."""

import logging
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from typing import Any

from sqlalchemy import Connection, Engine

from app import storage
from app.errors import Conflict
from app.services import expectations, issued, models
from app.services.anomalies import detection
from app.services.forecast import fallback
from app.storage.database import UNAVAILABLE
from app.storage.series import Clock, Series
from app.times import now

_AT_ONCE = 250
# One turn holds the series' lock, and the worker, for a fraction of a second.
_SLOTS_PER_TURN = 1000
_BEHIND = timedelta(seconds=1)
_RETRY_AFTER = timedelta(minutes=1)

_log = logging.getLogger(__name__)


def judge_due(engine: Engine) -> tuple[int, bool]:
    """Judge the series that have waited longest. Returns how many, and whether more may wait."""
    with engine.connect() as connection:
        due = storage.series.claim_due(connection, "judge_at", _AT_ONCE)
        done = {series.key for series in _judge_as_expected(connection, due)}
        connection.commit()
        others = [series.id for series in due if series.key not in done]
        for series_id in others:
            for series in storage.series.claim(connection, [series_id]).values():
                if series.judge_at:
                    _attempt(_take_turn, connection, series, "judge_at")
            connection.commit()
    return len(due), len(due) == _AT_ONCE or bool(others)


def prepare_next_due(engine: Engine, overdue: timedelta) -> bool:
    """Make one series ready for its next reading. False if none has waited that long."""
    with engine.connect() as connection:
        due = storage.series.claim_due(connection, "prepare_at", 1, overdue)
        for series in due:
            _attempt(_prepare, connection, series, "prepare_at")
        connection.commit()
    return bool(due)


def judge_pending(connection: Connection, series: Series) -> Series:
    """Do all that waits in a locked series."""
    series = next(iter(_judge_as_expected(connection, [series])), series)
    while series.judge_at is not None:
        series = _take_turn(connection, series)
    return _prepare(connection, series) if series.prepare_at else series


def _attempt(
    work: Callable[[Connection, Series], object],
    connection: Connection,
    series: Series,
    clock: Clock,
) -> None:
    try:
        work(connection, series)
    except UNAVAILABLE:
        raise
    except Exception:
        # One series' fault must not hold up the others' alarms.
        _log.exception("Judging %s failed", series.id)
        connection.rollback()
        storage.series.change(connection, series, **{clock: now() + _RETRY_AFTER})


def _judge_as_expected(connection: Connection, due: list[Series]) -> list[Series]:
    judged = expectations.judge_as_expected(connection, due)
    changes = [(series, _judged_until(series, series.end_slot or 0)) for series in judged]
    return storage.series.change_each(connection, changes)


def _take_turn(connection: Connection, series: Series) -> Series:
    start, last = series.judged_until, series.end_slot or 0
    if start is None:
        return storage.series.change(connection, series, judge_at=None)
    record, handover = models.serving_at(connection, series, start)
    model = models.load(connection, series, record) if record else None
    if record and not model:
        # Until its successor is trained, the fallback watches in place of an unreadable model.
        record = None
        with suppress(Conflict):
            model = fallback(connection, series, start)
    # Gaps need no verdict, so a turn runs through them, however long they are.
    store = storage.blocks.slots if model else storage.blocks.verdicts
    first = start if start + 1 >= last else store.next_stored(connection, series.key, start)
    first = last if first is None else first
    end = min(handover or last, last, first + _SLOTS_PER_TURN)
    first = min(first, end)
    if start < end:
        detection.judge(connection, series, record, model, range(start, end), first)
    # While alarms wait, a missing forecast of the last slot is left to the preparation.
    hurried = start + 1 == last and now() - (series.judge_at or now()) > _BEHIND
    if record and model and not hurried:
        issued.issue(connection, series, record, model, first, end)
    return storage.series.change(connection, series, **_judged_until(series, end))


def _judged_until(series: Series, end: int) -> dict[str, Any]:
    done = end >= (series.end_slot or 0)
    return {
        "judged_until": end,
        "judge_at": None if done else now(),
        "prepare_at": now() if done else None,
        "expectation": None,
    }


def _prepare(connection: Connection, series: Series) -> Series:
    slot, expectation = series.judged_until, None
    if slot is not None and slot == series.end_slot:
        record, _ = models.serving_at(connection, series, slot)
        if record and (model := models.load(connection, series, record)):
            first = max(slot - series.grid.per_day, record.serves_from or slot)
            issued.issue(connection, series, record, model, first, slot + 1)
            expectation = expectations.work_out(connection, series, record, model, slot)
    return storage.series.change(connection, series, prepare_at=None, expectation=expectation)
