"""Linear regression: the yardstick of the other methods."""

from typing import Any

import numpy as np
from pydantic import BaseModel

from models.arrays import Bools, Floats
from models.forecasting.interface import State
from models.regression.study import (
    CannotRegress,
    Report,
    Sample,
    assess,
    far_outside,
    linear_coefficients,
    scores,
)


class Settings(BaseModel, frozen=True):
    """There is nothing to set."""


def run(sample: Sample, settings: Settings, report: Report) -> tuple[dict[str, Any], State]:
    if len(sample.target) < len(sample.features) + 2:
        raise CannotRegress(
            f"{len(sample.features)} features need at least {len(sample.features) + 2} rows, and "
            f"there are {len(sample.target)}. Add rows, or choose fewer features."
        )
    state = _fit(sample)
    return {
        "coefficients": dict(zip(sample.features, state["slopes"].tolist(), strict=True)),
        "intercept": float(state["intercept"]),
        "fit": scores(sample.target, predict(state, sample.inputs)[0]),
        "held_out": assess(sample, lambda train, inputs: predict(_fit(train), inputs)[0]),
    }, state


def predict(state: State, inputs: Floats) -> tuple[Floats, Bools]:
    return inputs @ state["slopes"] + state["intercept"], far_outside(inputs, *state["range"])


def _fit(sample: Sample) -> State:
    slopes, intercept = linear_coefficients(sample)
    extremes = np.array([sample.inputs.min(axis=0), sample.inputs.max(axis=0)])
    return {"slopes": slopes, "intercept": np.array(intercept), "range": extremes}
