"""Series, and what was sent for them."""

from sqlalchemy import (
    BigInteger,
    Column,
    Double,
    Identity,
    Index,
    Integer,
    LargeBinary,
    SmallInteger,
    Table,
    Text,
    text,
)
from sqlalchemy.dialects.postgresql import JSONB

from app.storage.tables.columns import (
    Time,
    blocks_table,
    counter,
    flag,
    metadata,
    series_key,
    stamp,
)

series = Table(
    "series",
    metadata,
    Column("key", Integer, Identity(), primary_key=True),
    Column("id", Text(collation="C"), nullable=False, unique=True),
    Column("settings", JSONB, nullable=False),
    stamp("created_at"),
    Column("last_reading", Time),
    Column("first_slot", BigInteger),
    Column("end_slot", BigInteger),
    counter("slot_count"),
    counter("revision"),
    counter("setup"),
    Column("judged_until", BigInteger),
    Column("judge_at", Time),
    counter("untrained_slots"),
    Column("last_training", Time),
    Column("train_at", Time),
    Column("model_version", Integer),
    flag("pinned"),
    counter("versions_made"),
    counter("event_count"),
    Column("heard_at", Time),
    counter("usual_pause"),
    Column("silent_at", Time),
    Column("issued_until", BigInteger),
    Column("prepare_at", Time),
    Column("expectation", LargeBinary),
    Index("series_to_miss", "silent_at", postgresql_where=text("silent_at IS NOT NULL")),
    Index("series_by_tag", text("(settings ->> 'tag')"), postgresql_using="hash"),
    Index("series_to_judge", "judge_at", postgresql_where=text("judge_at IS NOT NULL")),
    Index("series_to_prepare", "prepare_at", postgresql_where=text("prepare_at IS NOT NULL")),
    Index("series_to_train", "train_at", postgresql_where=text("train_at IS NOT NULL")),
)


# No foreign key, as its check per row would halve the rate of bulk writes. Every writer holds
# the series' lock instead. A known gap is NaN, which keeps rows the same width for binary COPY.
readings = Table(
    "readings",
    metadata,
    Column("series_key", Integer, primary_key=True),
    Column("time", Time, primary_key=True),
    Column("value", Double, nullable=False),
    Column("quality", SmallInteger, nullable=False),
)


revisions = Table(
    "revisions",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    series_key(nullable=False),
    Column("time", Time, nullable=False),
    Column("value", Double, nullable=False),
    Column("quality", SmallInteger, nullable=False),
    Column("replaced_by", Double, nullable=False),
    stamp("replaced_at"),
    Index("revisions_of_series", "series_key", "id"),
)


rejects = Table(
    "rejects",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    stamp("received_at"),
    Column("source", Text, nullable=False),
    series_key(),
    Column("position", Integer, nullable=False),
    Column("reason", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("rows", Integer, nullable=False),
    Index("rejects_of_series", "series_key", "id"),
)


slot_blocks = blocks_table("slot_blocks")
