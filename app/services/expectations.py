"""Work out each series' next limits ahead of its reading, and judge by them when it comes.

A fleet's readings arrive together, and nearly all lie within their limits. Those then need neither
a model nor a history, and get the very verdict that a full turn would give.
"""

from collections.abc import Sequence

import msgspec
import numpy as np
from sqlalchemy import Connection

from app import storage
from app.services import history
from app.services.anomalies import detection
from app.storage.blocks import JUDGED, Edit
from app.storage.models import ModelRecord
from app.storage.series import Series
from models.alarms.bursts import Expectation
from models.forecasting.interface import Model


class _Stored(msgspec.Struct, array_like=True):
    """It only saves time. A release that changes the rules empties the column in a migration."""

    slot: int
    model_version: int
    covariates: list[tuple[int, int]]
    expectation: Expectation


def work_out(
    connection: Connection, series: Series, record: ModelRecord, model: Model, slot: int
) -> bytes | None:
    """For the series' `expectation`. None if the slot needs a full turn whatever its value."""
    # Read first, so that a covariate that changes meanwhile counts as changed.
    sources = storage.series.find_many(connection, series.settings.covariates)
    expectation = detection.expect(connection, series, model, slot)
    if expectation is None:
        return None
    stored = _Stored(slot, record.version, _revisions(series, sources), expectation)
    return msgspec.msgpack.encode(stored)


def judge_as_expected(connection: Connection, due: Sequence[Series]) -> list[Series]:
    """Store the verdicts of the locked series whose one new slot is as expected, and list those."""
    names = {name for series in due if series.expectation for name in series.settings.covariates}
    sources = storage.series.find_many(connection, names)
    ready = [(series, stored) for series in due if (stored := _still_valid(series, sources))]
    spans = [(series.key, range(stored.slot, stored.slot + 1)) for series, stored in ready]
    slots = storage.blocks.slots.read_each(connection, spans)
    judged, edits = [], []
    for (series, stored), (key, span), slot in zip(ready, spans, slots, strict=True):
        if verdict := stored.expectation.met_by(history.measured(slot).item(), series.grid):
            record = np.array([(*verdict, stored.model_version)], JUDGED)
            edits.append(Edit(key, span, np.array([stored.slot]), record))
            judged.append(series)
    storage.blocks.verdicts.write(connection, edits)
    return judged


def _still_valid(series: Series, sources: dict[str, Series]) -> _Stored | None:
    try:
        stored = msgspec.msgpack.decode(series.expectation or b"", type=_Stored)
    except msgspec.DecodeError:
        return None
    is_next = (series.judged_until, series.end_slot) == (stored.slot, stored.slot + 1)
    return stored if is_next and stored.covariates == _revisions(series, sources) else None


def _revisions(series: Series, sources: dict[str, Series]) -> list[tuple[int, int]]:
    found = (sources[name] for name in series.settings.covariates if name in sources)
    return [(source.key, source.revision) for source in found]
