"""Judge what has come and, in the lulls, prepare for what comes next."""

from datetime import timedelta
from time import monotonic

from sqlalchemy import Engine

from app.services import judge

_LULL_SECONDS = 1
# Under a steady feed there is no lull.
_WITHOUT_LULL = timedelta(minutes=1)
_PREPARING_SECONDS = 0.1

_judged_at = 0.0


def judge_or_prepare(engine: Engine) -> bool:
    """While a fleet's readings come in, the cores are left to them and their alarms."""
    global _judged_at
    judged, more = judge.judge_due(engine)
    if judged:
        _judged_at = monotonic()
    if more:
        return True
    began = monotonic()
    overdue = timedelta(0) if began - _judged_at > _LULL_SECONDS else _WITHOUT_LULL
    while judge.prepare_next_due(engine, overdue):
        if monotonic() - began > _PREPARING_SECONDS:
            return True
    return False
