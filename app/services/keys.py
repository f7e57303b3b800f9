"""Make, check and revoke API keys."""

import hashlib
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from typing import get_args

from sqlalchemy import Connection, Engine

from app import storage
from app.errors import Forbidden, NotFound
from app.storage.keys import Key, Scope

SCOPES: tuple[Scope, ...] = get_args(Scope)


@dataclass(frozen=True)
class Holder:
    name: str
    scope: Scope


def create(connection: Connection, name: str, scope: Scope) -> tuple[Key, str]:
    """The key and its secret, which cannot be had again."""
    secret = f"mc_{secrets.token_urlsafe(32)}"
    return storage.keys.add(connection, name, scope, digest_of(secret)), secret


def create_first(connection: Connection, hand_over: Callable[[str], None]) -> None:
    """Make an admin key if none is valid. If `hand_over` fails, none is stored."""
    storage.keys.lock(connection)
    if not any(key.scope == "admin" and not key.revoked_at for key in every(connection)):
        hand_over(create(connection, "first admin key", "admin")[1])


def every(connection: Connection) -> list[Key]:
    return storage.keys.every(connection)


def revoke(connection: Connection, key_id: int) -> None:
    if not storage.keys.revoke(connection, key_id):
        raise NotFound(f"There is no key {key_id}. List the keys to see their ids.")


def holders(engine: Engine, digests: list[bytes]) -> list[Holder | None]:
    """None for a key that is unknown or revoked."""
    found = storage.keys.find_valid(engine, digests)
    return [Holder(key.name or f"key {key.id}", key.scope) if key else None for key in found]


def require(holder: Holder, needed: Scope) -> None:
    if SCOPES.index(holder.scope) < SCOPES.index(needed):
        raise Forbidden(
            f"This needs a key with the scope `{needed}`, and yours has `{holder.scope}`. "
            f"Make one with `metercast keys create --scope {needed}`."
        )


def digest_of(secret: str) -> bytes:
    # A secret has 256 random bits, so a slow password hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).digest()
