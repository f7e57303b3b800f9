"""The webhooks' outbox, which is also their log."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import datetime, timedelta
from typing import Any, Literal
from uuid import UUID

from sqlalchemy import (
    ColumnElement,
    Connection,
    FromClause,
    delete,
    exists,
    func,
    or_,
    select,
    update,
)
from sqlalchemy.dialects.postgresql import insert

from app.storage import tables
from app.storage.webhooks import Webhook

Status = Literal["pending", "delivered", "failed", "skipped"]
OPENED, CLOSED = "anomaly.opened", "anomaly.closed"

_table, _hooks = tables.deliveries, tables.webhooks


@dataclass(frozen=True)
class Delivery:
    id: int
    webhook_id: int
    message_id: UUID
    anomaly_id: int | None
    reopening: int
    event: str
    body: str
    status: Status
    attempts: list[dict[str, Any]]
    next_attempt_at: datetime | None
    leased_until: datetime | None
    created_at: datetime


_columns = [_table.c[field.name] for field in fields(Delivery)]
_is_due = (_table.c.next_attempt_at <= func.now()) & or_(
    _table.c.leased_until.is_(None), _table.c.leased_until <= func.now()
)


def add_openings(
    connection: Connection, anomaly_id: int, reopening: int, series_id: str, kind: str, body: str
) -> None:
    wanted = (
        ~_hooks.c.paused
        & or_(_hooks.c.series.is_(None), _hooks.c.series.contains([series_id]))
        & or_(_hooks.c.kinds.is_(None), _hooks.c.kinds.contains([kind]))
    )
    for webhook_id in _keep_from_deletion(connection, wanted):
        _add(
            connection,
            webhook_id=webhook_id,
            anomaly_id=anomaly_id,
            reopening=reopening,
            event=OPENED,
            body=body,
        )


def add_closings(connection: Connection, anomaly_id: int, reopening: int, body: str) -> None:
    """A closing has no time of its own until its opening is finished: `release` gives it one."""
    its_opening = exists().where(_is_event(_hooks.c.id, anomaly_id, reopening, OPENED))
    for webhook_id in _keep_from_deletion(connection, its_opening):
        # The lock keeps the opening from finishing before this closing can be seen.
        opening = select(_table.c.status).where(
            _is_event(webhook_id, anomaly_id, reopening, OPENED)
        )
        waits = connection.scalar(opening.with_for_update(read=True)) == "pending"
        _add(
            connection,
            webhook_id=webhook_id,
            anomaly_id=anomaly_id,
            reopening=reopening,
            event=CLOSED,
            body=body,
            next_attempt_at=None if waits else func.now(),
        )


def _keep_from_deletion(connection: Connection, wanted: ColumnElement[bool]) -> Sequence[int]:
    """A webhook deleted just now would otherwise fail the caller's transaction."""
    query = select(_hooks.c.id).where(wanted).with_for_update(read=True, key_share=True)
    return connection.scalars(query).all()


def _add(connection: Connection, **values: Any) -> None:
    connection.execute(insert(_table).values(values).on_conflict_do_nothing())


def _is_event(
    webhook_id: int | ColumnElement[int], anomaly_id: int | None, reopening: int, event: str
) -> ColumnElement[bool]:
    return (
        (_table.c.webhook_id == webhook_id)
        & (_table.c.anomaly_id == anomaly_id)
        & (_table.c.reopening == reopening)
        & (_table.c.event == event)
    )


def add_finished(connection: Connection, **values: Any) -> Delivery:
    query = insert(_table).values(next_attempt_at=None, **values).returning(*_columns)
    return Delivery(*connection.execute(query).one())


def lock_webhooks_with_work(connection: Connection) -> list[Webhook]:
    """The lock makes workers take turns at leasing, and does not hold up new deliveries."""
    query = (
        select(_hooks)
        .where(~_hooks.c.paused, exists().where(_table.c.webhook_id == _hooks.c.id, _is_due))
        .with_for_update(key_share=True, skip_locked=True, of=_hooks)
    )
    return [Webhook(*row) for row in connection.execute(query)]


def lease(connection: Connection, webhook_id: int, most: int, span: timedelta) -> list[Delivery]:
    """Take due deliveries of a locked webhook, until `most` of them are under way."""
    its = _table.c.webhook_id == webhook_id
    under_way = select(func.count()).where(its, _table.c.leased_until > func.now())
    room = max(most - connection.execute(under_way).scalar_one(), 0)
    due = select(_table.c.id).where(its, _is_due).order_by(_table.c.next_attempt_at, _table.c.id)
    ids = connection.scalars(due.limit(room).with_for_update(skip_locked=True, of=_table)).all()
    if not ids:
        return []
    query = update(_table).where(_table.c.id.in_(ids)).values(leased_until=func.now() + span)
    return [Delivery(*row) for row in connection.execute(query.returning(*_columns))]


def opening_arrived(connection: Connection, closing: Delivery) -> bool:
    its_opening = _is_event(closing.webhook_id, closing.anomaly_id, closing.reopening, OPENED)
    return bool(connection.scalar(select(_table.c.status).where(its_opening)) == "delivered")


def release(
    connection: Connection,
    leased: Delivery,
    status: Status,
    attempts: list[dict[str, Any]],
    retry_in: timedelta | None = None,
) -> None:
    """Does nothing if the lease has passed to another worker."""
    released = connection.execute(
        update(_table)
        .where(_table.c.id == leased.id, _table.c.leased_until == leased.leased_until)
        .values(
            status=status,
            attempts=attempts,
            leased_until=None,
            next_attempt_at=None if retry_in is None else func.now() + retry_in,
        )
    )
    if released.rowcount and leased.event == OPENED and status != "pending":
        its_closing = _is_event(leased.webhook_id, leased.anomaly_id, leased.reopening, CLOSED)
        connection.execute(update(_table).where(its_closing).values(next_attempt_at=func.now()))


def make_due(connection: Connection, webhook_id: int) -> None:
    waiting = (_table.c.webhook_id == webhook_id) & (_table.c.next_attempt_at > func.now())
    connection.execute(update(_table).where(waiting).values(next_attempt_at=func.now()))


def page(connection: Connection, webhook_id: int, before: int | None, limit: int) -> list[Delivery]:
    query = select(*_columns).where(_table.c.webhook_id == webhook_id, _table.c.body.is_not(None))
    if before is not None:
        query = query.where(_table.c.id < before)
    rows = connection.execute(query.order_by(_table.c.id.desc()).limit(limit))
    return [Delivery(*row) for row in rows]


def prune(connection: Connection, age: timedelta) -> None:
    """An anomaly's rows go together, once it is over: a closing depends on its opening's row."""

    def is_old(rows: FromClause) -> ColumnElement[bool]:
        return (rows.c.status != "pending") & (rows.c.created_at < func.now() - age)

    anomalies, sibling = tables.anomalies, _table.alias()
    lasts = exists().where(anomalies.c.id == _table.c.anomaly_id, anomalies.c.closed.is_(None))
    is_recent = exists().where(sibling.c.anomaly_id == _table.c.anomaly_id, ~is_old(sibling))
    connection.execute(delete(_table).where(is_old(_table), ~lasts, ~is_recent))
    kept = is_old(_table) & _table.c.body.is_not(None)
    connection.execute(update(_table).where(kept).values(body=None, attempts=[]))
