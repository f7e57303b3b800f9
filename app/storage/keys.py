"""API keys. Only a digest of each secret is stored."""

from dataclasses import dataclass, fields
from datetime import datetime
from typing import Literal

from sqlalchemy import Connection, Engine, func, insert, select, update

from app.storage import tables
from app.storage.database import look_up

Scope = Literal["read", "write", "admin"]

_table = tables.api_keys
_FIRST_KEY_LOCK = 0x6D65_7465_726B


@dataclass(frozen=True)
class Key:
    id: int
    name: str
    scope: Scope
    created_at: datetime
    revoked_at: datetime | None


_columns = [_table.c[field.name] for field in fields(Key)]
_VALID = (
    f"SELECT digest, {', '.join(column.name for column in _columns)} FROM api_keys"
    " WHERE digest = ANY(%s) AND revoked_at IS NULL"
)


def add(connection: Connection, name: str, scope: Scope, digest: bytes) -> Key:
    query = insert(_table).values(name=name, scope=scope, digest=digest).returning(*_columns)
    return Key(*connection.execute(query).one())


def find_valid(engine: Engine, digests: list[bytes]) -> list[Key | None]:
    found = {row[0]: Key(*row[1:]) for row in look_up(engine, _VALID, list(set(digests)))}
    return [found.get(digest) for digest in digests]


def every(connection: Connection) -> list[Key]:
    return [Key(*row) for row in connection.execute(select(*_columns).order_by(_table.c.id))]


def revoke(connection: Connection, key_id: int) -> bool:
    revoked_at = func.coalesce(_table.c.revoked_at, func.now())
    query = update(_table).where(_table.c.id == key_id).values(revoked_at=revoked_at)
    return connection.execute(query).rowcount > 0


def lock(connection: Connection) -> None:
    """Keep other processes from making a first key until this transaction ends."""
    connection.execute(select(func.pg_advisory_xact_lock(_FIRST_KEY_LOCK)))
