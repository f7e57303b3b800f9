"""Let a request in by its key, unless it comes too often."""

import hmac
from functools import partial
from time import monotonic

from sqlalchemy import Engine

from app.api.batching import Batched
from app.api.rates import RateLimit
from app.config import Config
from app.errors import TooFrequent, Unauthenticated
from app.services import keys
from app.storage.keys import Scope

_ADMIN = keys.Holder("admin key", "admin")


class Gate:
    def __init__(self, engine: Engine, config: Config) -> None:
        secret = config.admin_key
        self._admin_digest = keys.digest_of(secret.get_secret_value()) if secret else b""
        # However many wrong keys come, looking them up takes one connection.
        self._holder_of = Batched(partial(keys.holders, engine))
        # Only valid keys enter this table, so wrong ones cannot push them out.
        self._calls = RateLimit(config.rate_limit, 1)
        self._failures = RateLimit(config.failed_key_limit, 60)

    async def admit(self, secret: str, needed: Scope, address: str) -> keys.Holder:
        digest = keys.digest_of(secret)
        if known := digest in self._calls:
            self._count_call(digest)
        is_admin = hmac.compare_digest(digest, self._admin_digest)
        holder = _ADMIN if is_admin else await self._holder_of(digest)
        if holder is None:
            self._calls.forget(digest)
            self._count_failure(address)
            raise Unauthenticated(
                "The key is unknown or revoked. Make one with `metercast keys create`."
            )
        if not known:
            self._count_call(digest)
        keys.require(holder, needed)
        return holder

    def _count_call(self, digest: bytes) -> None:
        if wait := self._calls.take(digest, monotonic()):
            raise TooFrequent(
                f"This key has made over {self._calls.count:,} requests a second. Send more "
                "readings in each request, or raise METERCAST_RATE_LIMIT.",
                wait,
            )

    def _count_failure(self, address: str) -> None:
        if wait := self._failures.take(address, monotonic()):
            raise TooFrequent(
                f"The key is unknown or revoked, as were over {self._failures.count:,} a minute "
                "from this address. Make one with `metercast keys create`.",
                wait,
            )
