"""Keep forecasts as they were issued: each next slot's, and one full horizon a day.

No correction or retraining changes them. Where slots arrive in bulk, the forecasts in between are
made afterwards, by the model that was serving and from earlier slots alone.
"""

import numpy as np
from sqlalchemy import Connection

from app import storage
from app.services import history
from app.storage.blocks import Edit
from app.storage.models import ModelRecord
from app.storage.series import Series
from models.forecasting.interface import Model
from models.grid import DAY

HORIZON = 336
LEVEL = 0.9


def issue(
    connection: Connection, series: Series, record: ModelRecord, model: Model, first: int, end: int
) -> None:
    """Issue the forecasts that start at the slots from `first` up to `end`, unless they exist."""
    if not series.settings.keep_forecasts:
        forget(connection, series)
        return
    first = max(first, kept_from(series))
    if first < end:
        _issue_next_slots(connection, series, record, model, first, end)
        _issue_daily(connection, series, record, model, first, end)


def kept_from(series: Series) -> int:
    kept = int(series.settings.keep_forecasts.total_seconds()) // series.grid.step
    return (series.end_slot or 0) - kept


def forget(connection: Connection, series: Series, before: int | None = None) -> None:
    storage.blocks.next_slots.clear(connection, series.key, before)
    storage.forecasts.clear(connection, series.key, before)


def _issue_next_slots(
    connection: Connection, series: Series, record: ModelRecord, model: Model, first: int, end: int
) -> None:
    records = storage.blocks.next_slots.read(connection, series.key, first, end)
    missing = np.flatnonzero(np.isnan(records["value"]))
    if not missing.size:
        return
    start = first + int(missing[0])
    past = history.load(connection, series, start - model.lookback, end)
    forecast = model.predict_each(past, start)
    for name, curve in zip(
        ("value", "lower", "upper"), (forecast.value, *forecast.band(LEVEL)), strict=True
    ):
        records[name][missing] = curve[missing - missing[0]]
    records["model_version"][missing] = record.version
    edit = Edit(series.key, range(first, end), np.arange(first, end), records)
    storage.blocks.next_slots.write(connection, [edit])


def _issue_daily(
    connection: Connection, series: Series, record: ModelRecord, model: Model, first: int, end: int
) -> None:
    last = storage.forecasts.last_origin(connection, series.key)
    days, starts = np.unique(
        series.grid.wall_clock(np.arange(first, end)) // DAY, return_index=True
    )
    wanted = days > (-1 if last is None else series.grid.wall_clock(last) // DAY)
    if end == series.end_slot:
        # The present day's is issued from the next slot, with all that is known of its future.
        wanted &= days < series.grid.wall_clock(end) // DAY
    due = first + starts[wanted]
    if not due.size:
        return
    known = history.load(connection, series, int(due[0]) - model.lookback, int(due[-1]), HORIZON)
    for origin in due.tolist():
        # Covariates that have come since a past origin would be a look at its future.
        past = known if origin == series.end_slot else known.known_at(origin)
        forecast = model.predict(past, HORIZON)
        curves = np.array([forecast.value, *forecast.band(LEVEL)])
        storage.forecasts.add(connection, series.key, origin, record.version, curves)
    forget(connection, series, kept_from(series))
