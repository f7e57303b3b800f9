"""POST /v1/series/{id}/readings"""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from sqlalchemy import Engine
from starlette.concurrency import run_in_threadpool

from app.api.access import WRITE
from app.api.bodies import check_json_width, raw_body
from app.api.parameters import SeriesPath
from app.api.readings import Point, Reading
from app.api.responses import Answer, json_response
from app.formats.json_readings import MAX_READINGS, parse_readings
from app.formats.output import as_rows
from app.formats.quality import QualityScheme
from app.formats.rows import Rejection
from app.services import feeds, ingest, judge, metrics, values
from app.services.series import get

router = APIRouter(prefix="/v1/series/{id}", tags=["Readings"])

# What a logger sends each time. It is parsed on the event loop, and stored with others like it.
_SMALL_BODY = 4096

SchemeOption = Annotated[
    QualityScheme | None, Query(description="Whose numeric quality codes the rows carry.")
]


class Receipt(Answer):
    stored: int
    unchanged: int
    corrected: int
    rejected: list[Rejection]
    """Each with its index in the request, counted from 0."""
    verdicts: list[Point] | None = None


_BODY = {
    "schema": {
        "type": "object",
        "required": ["readings"],
        "properties": {
            "readings": {
                "type": "array",
                "maxItems": MAX_READINGS,
                "items": Reading.model_json_schema(),
            }
        },
    },
    "example": {
        "readings": [
            {"time": "2023-04-01T00:00:00+02:00", "value": 8.4},
            {"time": "2023-04-01T01:00:00+02:00", "value": 7.9},
        ]
    },
}


@router.post(
    "/readings",
    dependencies=WRITE,
    response_model=Receipt,
    summary="Send readings",
    openapi_extra={"requestBody": {"required": True, "content": {"application/json": _BODY}}},
)
async def post_readings(
    request: Request,
    series_id: SeriesPath,
    verdicts: Annotated[bool, Query(description="Judge the new slots now, and list them.")] = False,
    quality: SchemeOption = None,
) -> Response:
    """Up to 100,000 at a time. Good rows are stored even beside bad ones.

    A repeat changes nothing. A different number for a stored time replaces it, and the earlier
    one stays under `/revisions`. A time without an offset is in the series' zone.
    """
    state, body = request.app.state, await raw_body(request)
    receipt: ingest.Receipt | None = None
    if len(body) <= _SMALL_BODY:
        receipt = await state.store_together((series_id, parse_readings(body, quality)))
    if receipt is None:
        receipt = await run_in_threadpool(_store, state.engine, series_id, body, quality)
    accepted = receipt.stored + receipt.unchanged + receipt.corrected
    metrics.count_rows("json", accepted, len(receipt.rejected))
    document: dict[str, Any] = {
        name: getattr(receipt, name) for name in ("stored", "unchanged", "corrected", "rejected")
    }
    if verdicts:
        document["verdicts"] = await run_in_threadpool(_judge, state.engine, receipt)
    return json_response(document)


def _store(
    database: Engine, series_id: str, body: bytes, quality: QualityScheme | None
) -> ingest.Receipt:
    check_json_width(body)
    sent = parse_readings(body, quality)
    with database.begin() as connection:
        return feeds.store_json(connection, series_id, sent)


def _judge(database: Engine, receipt: ingest.Receipt) -> list[dict[str, Any]]:
    with database.begin() as connection:
        series = judge.judge_pending(connection, get(connection, receipt.series.id, lock=True))
        return as_rows(values.judged(connection, series, receipt.changed_slots))
