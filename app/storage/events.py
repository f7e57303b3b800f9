"""Events that move a series, such as flushing or a match."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection, delete, insert, select

from app.storage import tables

_table = tables.events


@dataclass(frozen=True)
class Event:
    id: int
    series_key: int
    kind: str
    time: datetime
    delay: timedelta
    duration: timedelta

    @property
    def start(self) -> datetime:
        return self.time + self.delay


def of_series(connection: Connection, key: int) -> list[Event]:
    query = select(_table).where(_table.c.series_key == key)
    return [Event(*row) for row in connection.execute(query.order_by(_table.c.time, _table.c.id))]


def add(connection: Connection, **fields: Any) -> Event:
    return Event(
        **connection.execute(insert(_table).values(**fields).returning(_table)).one()._asdict()
    )


def remove(connection: Connection, event: Event) -> None:
    connection.execute(delete(_table).where(_table.c.id == event.id))
