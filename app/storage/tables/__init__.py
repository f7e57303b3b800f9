"""The schema. A column that counts slots holds an index on the series' grid."""

from app.storage.tables.alarms import anomalies, anomaly_notes, periods, verdict_blocks
from app.storage.tables.columns import metadata
from app.storage.tables.forecasting import daily_forecasts, events, models, next_slot_blocks
from app.storage.tables.meters import readings, rejects, revisions, series, slot_blocks
from app.storage.tables.outbox import deliveries, webhooks
from app.storage.tables.service import api_keys, jobs, studies

__all__ = [
    "anomalies",
    "anomaly_notes",
    "api_keys",
    "daily_forecasts",
    "deliveries",
    "events",
    "jobs",
    "metadata",
    "models",
    "next_slot_blocks",
    "periods",
    "readings",
    "rejects",
    "revisions",
    "series",
    "slot_blocks",
    "studies",
    "verdict_blocks",
    "webhooks",
]
