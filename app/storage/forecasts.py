"""The full forecast that each series issues once a day."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
from sqlalchemy import Connection, bindparam, delete, insert, select

from app.storage import tables
from app.storage.database import fetch
from models.arrays import Floats

_table = tables.daily_forecasts
_of_series = _table.c.series_key == bindparam("key")


@dataclass(frozen=True, eq=False)
class DailyForecast:
    origin: int
    model_version: int
    issued_at: datetime
    curves: Floats  # three rows: value, lower, upper


def add(connection: Connection, key: int, origin: int, version: int, curves: Floats) -> None:
    row = {"series_key": key, "origin": origin, "model_version": version}
    connection.execute(insert(_table), {**row, "data": curves.astype("<f8").tobytes()})


def last_origin(connection: Connection, key: int) -> int | None:
    query = "SELECT max(origin) FROM daily_forecasts WHERE series_key = %s"
    origin: int | None = fetch(connection, query, key)[0][0]
    return origin


def between(
    connection: Connection, key: int, first: int, end: int, limit: int
) -> list[DailyForecast]:
    query = select(_table).where(_of_series, _table.c.origin >= first, _table.c.origin < end)
    return [
        DailyForecast(
            row.origin,
            row.model_version,
            row.issued_at,
            np.frombuffer(row.data, "<f8").reshape(3, -1),
        )
        for row in connection.execute(query.order_by(_table.c.origin).limit(limit), {"key": key})
    ]


def clear(connection: Connection, key: int, before: int | None = None) -> None:
    query = delete(_table).where(_of_series)
    old = query if before is None else query.where(_table.c.origin < before)
    connection.execute(old, {"key": key})
