"""Load what the alarm rules need to judge a span of slots."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from sqlalchemy import Connection

from app import storage
from app.services import history
from app.services.anomalies import records
from app.storage.anomalies import Anomaly
from app.storage.blocks import Records, without_version
from app.storage.series import Series
from app.times import slot_from, slot_start
from models.alarms import bursts, frozen, night_flow
from models.alarms.episode import Episode
from models.forecasting.interface import Model
from models.history import History


@dataclass(frozen=True)
class Evidence:
    first: int  # the first slot to judge
    known: History
    trusted: History  # without the slots of a stuck meter, which say nothing about the flow
    earlier: Records  # the verdicts from the history's start up to `first`
    rule: bursts.Rule
    stored: list[Anomaly]
    past_bursts: list[Episode]
    stuck: list[Episode]


def gather(
    connection: Connection,
    series: Series,
    model: Model,
    span: range,
    first: int,
    stand_in: Records | None = None,
) -> Evidence:
    """`span` holds nothing before `first`. What a `stand_in` for the model lacks is not judged."""
    grid, blocks = series.grid, storage.blocks.verdicts
    reach = max(bursts.reach(model, grid), frozen.reach(grid), night_flow.reach(grid))
    since = min(first - reach, span.start)
    stored = storage.anomalies.reaching(connection, series.key, slot_start(grid, since))
    stored = [each for each in stored if each.kind != "silent"]
    lasting = (records.ongoing(grid, stored, kind, span.start) for kind in ("high", "low"))
    begin = min([first - reach, *(each.start for each in lasting if each)])
    known = history.load(connection, series, begin, span.stop)
    first = max(first, known.first)

    began = slot_start(grid, span.start)
    over = [
        records.as_episode(grid, each)
        for each in stored
        if each.state == "closed" and each.closed and each.closed < began
    ]
    stuck = []
    if "frozen" in series.settings.alarm_kinds:
        ongoing = records.ongoing(grid, stored, "frozen", span.start)
        stuck = frozen.episodes(known, first, ongoing, accepted_at(known, stored, {"frozen"}))
    skipped = frozen.stuck(known, [*(each for each in over if each.kind == "frozen"), *stuck])
    if stand_in is not None:
        skipped[-len(stand_in) :] |= np.isnan(stand_in["expected"][-len(skipped) :])
    trusted = replace(known, values=np.where(skipped, np.nan, known.values))

    past = blocks.read(connection, series.key, known.first, first)
    past[max(span.start - known.first, 0) :] = blocks.blank
    accepted = accepted_at(trusted, stored, {"high", "low"})
    return Evidence(
        first=first,
        known=known,
        trusted=trusted,
        earlier=without_version(past),
        rule=replace(series.settings.burst_rule, accepted_at=accepted),
        stored=stored,
        past_bursts=[each for each in over if each.kind in ("high", "low")],
        stuck=stuck,
    )


def accepted_at(known: History, stored: Sequence[Anomaly], kinds: set[str]) -> frozenset[int]:
    """The slots at which an operator's acceptance takes effect: the next ones with a value."""
    given = [
        slot_from(known.grid, a.accepted_at) for a in stored if a.accepted_at and a.kind in kinds
    ]
    if not given:
        return frozenset()
    filled = known.first + np.flatnonzero(np.isfinite(known.values))
    places = np.searchsorted(filled, given)
    return frozenset(filled[places[places < len(filled)]].tolist())
