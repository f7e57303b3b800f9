"""Stored series as the columns of a table."""

from collections.abc import Sequence

import numpy as np
from sqlalchemy import Connection

from app.services import history
from app.services.series import get
from app.storage.series import Series
from models.arrays import Floats
from models.history import History
from models.metrics import without_glitches


def columns(
    connection: Connection, grid_of: Series, ids: Sequence[str], first: int, end: int
) -> Floats:
    """A row for each series, on the grid of `grid_of`. Glitches are gaps."""
    grid = grid_of.grid
    found = (
        history.covariate(connection, get(connection, name), grid_of, first, end) for name in ids
    )
    return np.array([without_glitches(History(grid, first, each.values)) for each in found])


def latest_shared(connection: Connection, ids: Sequence[str], most: int) -> Floats:
    """The latest slots of the first series, beside the others."""
    target = get(connection, ids[0])
    end = target.end_slot or 0
    return columns(connection, target, ids, max(end - most, target.first_slot or 0), end)
