"""Verdicts, anomalies, and what operators said of them."""

from sqlalchemy import BigInteger, Column, Double, ForeignKey, Identity, Index, Table, Text, text

from app.storage.tables.columns import (
    Time,
    blocks_table,
    counter,
    flag,
    metadata,
    series_key,
    stamp,
)

verdict_blocks = blocks_table("verdict_blocks")


anomalies = Table(
    "anomalies",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    series_key(nullable=False),
    Column("kind", Text, nullable=False),
    Column("start", Time, nullable=False),
    Column("end", Time),
    Column("opened", Time, nullable=False),
    Column("closed", Time),
    Column("outcome", Text),
    Column("peak", Double),
    Column("peak_at", Time),
    Column("excess", Double),
    Column("baseline", Double),
    Column("accepted_at", Time),
    Column("acknowledged_at", Time),
    flag("false_alarm"),
    flag("muted"),
    flag("announced"),
    counter("reopenings"),
    Index("anomalies_of_series", "series_key", "closed"),
    Index("anomalies_open", "id", postgresql_where=text("closed IS NULL")),
)


anomaly_notes = Table(
    "anomaly_notes",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    Column(
        "anomaly_id", BigInteger, ForeignKey("anomalies.id", ondelete="CASCADE"), nullable=False
    ),
    stamp("time"),
    Column("author", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("text", Text, nullable=False),
    Index("notes_of_anomaly", "anomaly_id"),
)


periods = Table(
    "periods",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    series_key(nullable=False),
    Column("purpose", Text, nullable=False),
    Column("start", Time, nullable=False),
    Column("end", Time, nullable=False),
    Column("reason", Text, nullable=False),
    Column("author", Text, nullable=False),
    Index("periods_of_series", "series_key"),
)
