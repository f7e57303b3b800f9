"""Models, the events that they learn from, and the forecasts that they issued."""

from sqlalchemy import (
    BigInteger,
    Column,
    Double,
    Identity,
    Index,
    Integer,
    Interval,
    LargeBinary,
    Table,
    Text,
)
from sqlalchemy.dialects.postgresql import JSONB

from app.storage.tables.columns import Time, blocks_table, metadata, series_key, stamp

models = Table(
    "models",
    metadata,
    series_key(primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("method", Text, nullable=False),
    Column("method_settings", JSONB, nullable=False),
    Column("trained_at", Time, nullable=False),
    Column("trained_until", BigInteger, nullable=False),
    Column("trained_slots", Integer, nullable=False),
    Column("fit_seconds", Double, nullable=False),
    Column("setup", BigInteger, nullable=False),
    Column("serves_from", BigInteger),
    Column("reason", Text, nullable=False),
    Column("details", JSONB, nullable=False),
    Column("state", LargeBinary, nullable=False),
)


events = Table(
    "events",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    series_key(nullable=False),
    Column("kind", Text, nullable=False),
    Column("time", Time, nullable=False),
    Column("delay", Interval, nullable=False),
    Column("duration", Interval, nullable=False),
    Index("events_of_series", "series_key"),
)


next_slot_blocks = blocks_table("next_slot_blocks")


daily_forecasts = Table(
    "daily_forecasts",
    metadata,
    series_key(primary_key=True),
    Column("origin", BigInteger, primary_key=True),
    Column("model_version", Integer, nullable=False),
    stamp("issued_at"),
    Column("data", LargeBinary, nullable=False),
)
