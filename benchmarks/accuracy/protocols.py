"""What is forecast, from which history, and how the errors are summed up."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from benchmarks.accuracy import scores
from benchmarks.accuracy.forecasters import Forecaster, Prediction
from benchmarks.districts import DAY_SLOTS, WEEK_SLOTS, midnight, values_from
from models.arrays import Floats
from models.history import History

Figures = dict[str, float]
Districts = dict[str, History]
# Gets a district's name, what is known at an origin, and the horizon.
Forecasting = Callable[[str, History, int], Prediction]

COMPETITION_WEEKS = [midnight(d) for d in ("2022-07-25", "2022-10-31", "2023-01-16", "2023-03-06")]
ROLLING_ORIGINS = [
    *(midnight(f"2022-{day}") for day in ("04-12", "06-09", "08-20", "09-26", "11-16", "12-23")),
    midnight("2023-02-05"),
]
LONG_HORIZON = 2 * WEEK_SLOTS
_NEXT_SLOT_WEEKS = 26


def refitting(forecaster: Forecaster) -> Forecasting:
    def forecast(_: str, known: History, horizon: int) -> Prediction:
        forecaster.fit(known.known_at(known.end))
        return forecaster.predict(known, horizon)

    return forecast


def competition(forecast: Forecasting, districts: Districts, teams: Floats | None) -> Figures:
    given = {name: _without_competition_weeks(each) for name, each in districts.items()}
    predictions = _predictions(forecast, given, COMPETITION_WEEKS, WEEK_SLOTS)
    actual = _actual(districts, COMPETITION_WEEKS, WEEK_SLOTS)
    entry = scores.indicators(actual, np.reshape([p.value for p in predictions], actual.shape))
    if teams is None:
        return mean_indicators(entry)
    place, rank = scores.standing(entry, teams)
    return {"place": place, "rank": rank, **mean_indicators(entry)}


def mean_indicators(entry: Floats) -> Figures:
    return dict(zip(scores.INDICATORS, np.nanmean(entry, axis=(0, 1)).tolist(), strict=True))


def rolling(forecast: Forecasting, districts: Districts) -> Figures:
    predictions = _predictions(forecast, districts, ROLLING_ORIGINS, LONG_HORIZON)
    actual = _actual(districts, ROLLING_ORIGINS, LONG_HORIZON)
    values = np.reshape([each.value for each in predictions], actual.shape)
    first_day, second_week = np.s_[..., :DAY_SLOTS], np.s_[..., WEEK_SLOTS:]
    figures = {
        "mae_24": float(np.nanmean(scores.mae(actual[first_day], values[first_day]))),
        "mae_336": float(np.nanmean(scores.mae(actual, values))),
    }
    if bands := [each.band for each in predictions if each.band]:
        lower, upper = np.swapaxes(bands, 0, 1).reshape(2, *actual.shape)
        for key, leads in (("cover_day_1", first_day), ("cover_week_2", second_week)):
            figures[key] = scores.coverage(actual[leads], lower[leads], upper[leads])
    return figures


def next_slot(forecaster: Forecaster, districts: Districts) -> Figures:
    errors = []
    for history in districts.values():
        start = history.end - _NEXT_SLOT_WEEKS * WEEK_SLOTS
        forecaster.fit(history.known_at(start))
        if (values := forecaster.predict_each(history, start)) is None:
            return {}
        errors.append(scores.mae(history.since(start).values, values))
    return {"mae_next": float(np.mean(errors))}


def _predictions(
    forecast: Forecasting, districts: Districts, origins: list[int], horizon: int
) -> list[Prediction]:
    return [
        forecast(name, history.known_at(origin, horizon), horizon)
        for origin in origins
        for name, history in districts.items()
    ]


def _actual(districts: Districts, origins: list[int], horizon: int) -> Floats:
    """By origin, district and lead."""
    return np.array(
        [[values_from(each, origin, horizon) for each in districts.values()] for origin in origins]
    )


def _without_competition_weeks(history: History) -> History:
    """The teams were never shown a week that they had been scored on."""
    values = history.values.copy()
    for week in COMPETITION_WEEKS:
        values[week - history.first :][:WEEK_SLOTS] = np.nan
    return replace(history, values=values)
