"""Webhooks. The secret is stored as it is, since signing needs it."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, delete, insert, select, update

from app.storage import tables

_table = tables.webhooks


@dataclass(frozen=True)
class Webhook:
    id: int
    name: str
    url: str = field(repr=False)
    secret: str = field(repr=False)
    series: list[str] | None
    kinds: list[str] | None
    paused: bool
    paused_reason: str | None
    created_at: datetime


def add(connection: Connection, **values: Any) -> Webhook:
    query = insert(_table).values(values).returning(*_table.c)
    return Webhook(*connection.execute(query).one())


def find(connection: Connection, webhook_id: int) -> Webhook | None:
    row = connection.execute(select(_table).where(_table.c.id == webhook_id)).first()
    return Webhook(*row) if row else None


def every(connection: Connection) -> list[Webhook]:
    return [Webhook(*row) for row in connection.execute(select(_table).order_by(_table.c.id))]


def change(connection: Connection, webhook_id: int, **values: Any) -> None:
    connection.execute(update(_table).where(_table.c.id == webhook_id).values(values))


def remove(connection: Connection, webhook_id: int) -> None:
    connection.execute(delete(_table).where(_table.c.id == webhook_id))
