"""Keep each series' next limits, worked out ahead of its reading, and suit a large fleet."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("series", sa.Column("issued_until", sa.BigInteger()))
    op.add_column("series", sa.Column("prepare_at", sa.DateTime(timezone=True)))
    op.add_column("series", sa.Column("expectation", sa.LargeBinary()))
    op.create_index(
        "series_to_prepare",
        "series",
        ["prepare_at"],
        postgresql_where=sa.text("prepare_at IS NOT NULL"),
    )
    op.execute("UPDATE series SET prepare_at = now() WHERE model_version IS NOT NULL")
    # A block of verdicts is a little over the size at which PostgreSQL would store it apart.
    op.execute("ALTER TABLE verdict_blocks SET (toast_tuple_target = 4080)")
    op.create_index(
        "jobs_queued", "jobs", ["created_at"], postgresql_where=sa.text("status = 'queued'")
    )
