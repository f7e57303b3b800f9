"""Run the alarm rules over a span of slots, and store what they find."""

import numpy as np
from numpy.lib.recfunctions import require_fields
from sqlalchemy import Connection

from app import storage
from app.services.anomalies import records
from app.services.anomalies.evidence import accepted_at, gather
from app.storage.blocks import JUDGED, Edit
from app.storage.models import ModelRecord
from app.storage.series import Series
from app.times import slot_start
from models.alarms import bursts, frozen, leaks, night_flow
from models.alarms.recorded import Recorded
from models.forecasting.interface import Model


def judge(
    connection: Connection,
    series: Series,
    record: ModelRecord | None,
    model: Model | None,
    span: range,
    first: int,
) -> None:
    """Judge `span`, which holds nothing before `first`.

    Where the model of that time is no longer kept, its stored verdicts stand in for it.
    """
    blocks, kinds, stand_in = storage.blocks.verdicts, series.settings.alarm_kinds, None
    if model is None:
        stand_in = blocks.read(connection, series.key, first, span.stop)
        if not len(stand_in):
            return
        model = Recorded(first, stand_in)
    seen = gather(connection, series, model, span, first, stand_in)
    first, known = seen.first, seen.known
    verdicts = bursts.judge(model, seen.trusted, seen.earlier, seen.rule)

    judged = require_fields(verdicts, JUDGED)
    if record:
        judged["model_version"] = record.version
    elif stand_in is not None:
        judged["model_version"] = stand_in["model_version"][-len(judged) :]
    kept = np.flatnonzero(~np.isnan(judged["expected"]))
    blocks.write(connection, [Edit(series.key, span, first + kept, judged[kept])])

    every = np.frombuffer(seen.earlier.tobytes() + verdicts.tobytes(), bursts.VERDICT)
    found = bursts.episodes(known.first, seen.trusted.values, every, first)
    if "night_flow" in kinds:
        ongoing = records.ongoing(series.grid, seen.stored, "night_flow", span.start)
        accepted = accepted_at(known, seen.stored, {"night_flow"})
        found += leaks.apart_from_bursts(known, first, ongoing, accepted, seen.past_bursts + found)
    wanted = [each for each in (*found, *seen.stuck) if each.kind in kinds]
    records.follow(connection, series, seen.stored, wanted, span)


def expect(
    connection: Connection, series: Series, model: Model, slot: int
) -> bursts.Expectation | None:
    """The limits of the slot after the judged ones, if a value within them changes no anomaly."""
    seen = gather(connection, series, model, range(slot, slot + 1), slot)
    kinds, start = series.settings.alarm_kinds, slot_start(series.grid, slot)
    if any(each.closed is None or each.closed >= start for each in seen.stored):
        return None
    if "frozen" in kinds and frozen.may_open(seen.known):
        return None
    nights = leaks.unexplained(seen.known, slot, seen.past_bursts)
    if "night_flow" in kinds and night_flow.may_open(nights):
        return None
    return bursts.expect(model, seen.trusted, seen.earlier, seen.rule)
