"""Load what a forecasting method is given."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime

import numpy as np
from sqlalchemy import Connection

from app import storage
from app.services import events
from app.storage.blocks import Records
from app.storage.series import Series
from app.times import slot_from
from models.arrays import Floats
from models.history import Covariate, History
from models.resample import resample, source_range


def load(connection: Connection, series: Series, first: int, end: int, ahead: int = 0) -> History:
    """The slots from `first` up to `end`, with covariates that reach `ahead` slots further."""
    settings = series.settings
    first = min(max(first, series.first_slot or first), end)
    found = storage.series.find_many(connection, settings.covariates)
    covariates = tuple(
        covariate(connection, found[name], series, first, end + ahead)
        if name in found
        else Covariate(name, np.empty(0))
        for name in settings.covariates
    )
    covariates += tuple(events.pulses(connection, series, first, end + ahead))
    values = measured(storage.blocks.slots.read(connection, series.key, first, end))
    return History(series.grid, first, values, settings.calendar, covariates)


def without(history: History, spans: Iterable[tuple[datetime, datetime | None]]) -> History:
    """Make gaps of the slots that the spans touch. A span with no end lasts."""
    values, grid = history.values.copy(), history.grid
    for start, end in spans:
        first = int(grid.slot_at(int(start.timestamp()))) - history.first
        stop = slot_from(grid, end) - history.first if end else len(values)
        values[max(first, 0) : max(stop, 0)] = np.nan
    return replace(history, values=values)


def measured(slots: Records) -> Floats:
    """The slots' values, with estimates as gaps."""
    return np.where(slots["estimated"], np.nan, slots["value"])


def covariate(
    connection: Connection, source: Series, target: Series, first: int, end: int
) -> Covariate:
    span = source_range(source.grid, target.grid, first, end)
    values = measured(storage.blocks.slots.read(connection, source.key, *span))
    on_grid = resample(values, source.grid, target.grid, first, end)
    return Covariate(source.id, on_grid, source.settings.quantity)
