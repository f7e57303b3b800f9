"""GET /v1/series/{id}/readings, /revisions and /values"""

from datetime import datetime
from typing import Literal

from fastapi import APIRouter

from app.api.access import READ, Database
from app.api.listings import WHOLE_AS_CSV, listing
from app.api.parameters import (
    Cursor,
    End,
    Limit,
    SeriesPath,
    Start,
    paged,
    span_in,
)
from app.api.responses import CSV_TOO, Answer, Paged
from app.services import values
from app.services.series import get
from app.times import local

router = APIRouter(prefix="/v1/series/{id}", tags=["Readings"])

Flag = Literal[-1, 0, 1] | None


class Reading(Answer):
    time: datetime
    value: float | None
    """Null is a known gap."""
    quality: str | int | None = None
    """Sent as a word or a code; read as `good`, `uncertain` or `bad`. A bad value is a gap."""


class Point(Answer):
    """One slot. The fields of the verdict are null where the slot was not judged."""

    time: datetime
    """The slot's start."""
    value: float | None
    expected: float | None
    lower: float | None
    upper: float | None
    deviation: Flag
    """1 above `upper`, -1 below `lower`."""
    anomaly: Flag
    """Set from the second deviating slot of a run on."""
    model_version: int | None
    estimated: bool
    """The value was spread over a gap. It counts in totals, but is not judged or trained on."""


class ReadingPage(Paged):
    readings: list[Reading]


class PointPage(Paged):
    points: list[Point]


class Revision(Answer):
    time: datetime
    value: float
    """The earlier number."""
    replaced_by: float
    replaced_at: datetime


class RevisionPage(Paged):
    items: list[Revision]


router.get(
    "/readings",
    dependencies=READ,
    response_model=ReadingPage,
    responses=CSV_TOO,
    name="get_readings",
    summary="Read the raw readings",
    description=f"As they were sent, oldest first. {WHOLE_AS_CSV}",
)(listing(values.readings, "readings", "readings"))
router.get(
    "/values",
    dependencies=READ,
    response_model=PointPage,
    responses=CSV_TOO,
    name="get_values",
    summary="Read the slots and their verdicts",
    description=f"One row per slot, gaps included, oldest first. {WHOLE_AS_CSV}",
)(listing(values.slots, "points", "values"))


@router.get("/revisions", dependencies=READ, summary="List corrected readings")
def get_revisions(
    series_id: SeriesPath,
    database: Database,
    start: Start = None,
    end: End = None,
    limit: Limit = 1000,
    cursor: Cursor = None,
) -> RevisionPage:
    """Every number that a later one replaced, in the order of the corrections."""
    with database.connect() as connection:
        series = get(connection, series_id)
        span = span_in(series, start, end)
        found = values.revisions(connection, series, span, cursor or 0, limit + 1)
    shown, following = paged(found, limit, lambda row: row.id)
    items = [
        Revision(
            time=local(row.time, series.grid),
            value=row.value,
            replaced_by=row.replaced_by,
            replaced_at=local(row.replaced_at, series.grid),
        )
        for row in shown
    ]
    return RevisionPage(items=items, next=following)
