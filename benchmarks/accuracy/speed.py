"""CPU time to fit and to forecast."""

from time import process_time

import numpy as np

from benchmarks.accuracy.forecasters import Forecaster
from benchmarks.accuracy.protocols import LONG_HORIZON, Districts, Figures
from models.history import History

_HOURS = 18_000
_REPEATS = 5


def fullest(districts: Districts) -> History:
    return max(districts.values(), key=lambda each: int(np.isfinite(each.values).sum()))


def times(forecaster: Forecaster, reference: Forecaster, districts: Districts) -> Figures:
    """The two take turns, so that a busy machine slows both alike."""
    history = fullest(districts)
    known = history.known_at(history.first + _HOURS, LONG_HORIZON)
    both = [forecaster] if forecaster is reference else [forecaster, reference]
    best = np.min([[_once(each, known) for each in both] for _ in range(_REPEATS)], axis=0)
    (fit, forecast), (reference_fit, reference_forecast) = best[[0, -1]].tolist()
    return {
        "fit_seconds": fit,
        "fit_ratio": fit / reference_fit,
        "forecast_ms": 1000 * forecast,
        "speedup": reference_forecast / forecast,
    }


def _once(forecaster: Forecaster, known: History) -> tuple[float, float]:
    past = known.known_at(known.end)
    started = process_time()
    forecaster.fit(past)
    fitted = process_time()
    forecaster.predict(known, LONG_HORIZON)
    return fitted - started, process_time() - fitted
