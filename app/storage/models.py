"""Trained models: a row of facts and a packed state for each version."""

from dataclasses import asdict, dataclass, fields
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, delete, insert, update

from app.storage import tables
from app.storage.database import fetch

_table = tables.models


@dataclass(frozen=True)
class ModelRecord:
    series_key: int
    version: int
    method: str
    method_settings: dict[str, Any]
    trained_at: datetime
    trained_until: int  # the slot after the last one that it saw
    trained_slots: int
    fit_seconds: float
    setup: int  # the series' own, at the time
    serves_from: int | None  # the first slot of its latest term, if it ever served
    reason: str  # why it took over, or did not
    details: dict[str, Any]


_COLUMNS = ", ".join(field.name for field in fields(ModelRecord))
_RECORDS = f"SELECT {_COLUMNS} FROM models WHERE series_key = %s"


def add(connection: Connection, record: ModelRecord, state: bytes) -> None:
    connection.execute(insert(_table), {**asdict(record), "state": state})


def find(connection: Connection, key: int, version: int | None) -> ModelRecord | None:
    rows = fetch(connection, f"{_RECORDS} AND version = %s", key, version)
    return ModelRecord(*rows[0]) if rows else None


def newest_first(connection: Connection, key: int) -> list[ModelRecord]:
    return [
        ModelRecord(*row) for row in fetch(connection, f"{_RECORDS} ORDER BY version DESC", key)
    ]


def state_of(connection: Connection, record: ModelRecord) -> bytes:
    """Empty if the model has been removed since its record was read."""
    query = "SELECT state FROM models WHERE series_key = %s AND version = %s"
    rows = fetch(connection, query, record.series_key, record.version)
    return bytes(rows[0][0]) if rows else b""


def change(connection: Connection, record: ModelRecord, **values: Any) -> None:
    own = _table.c.series_key == record.series_key, _table.c.version == record.version
    connection.execute(update(_table).where(*own).values(**values))


def remove(connection: Connection, key: int, versions: list[int]) -> None:
    chosen = _table.c.series_key == key, _table.c.version.in_(versions)
    connection.execute(delete(_table).where(*chosen))


def clear(connection: Connection, key: int) -> None:
    connection.execute(delete(_table).where(_table.c.series_key == key))
