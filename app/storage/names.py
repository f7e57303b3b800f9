"""The names that series go by."""

from collections.abc import Iterator

from sqlalchemy import Connection, select

from app.storage import tables


def every_name(connection: Connection) -> Iterator[str]:
    """Each id and each tag. It reads the whole fleet, so no live feed may call it."""
    query = select(tables.series.c.id, tables.series.c.settings["tag"].astext)
    for row in connection.execute(query):
        yield from filter(None, row)
