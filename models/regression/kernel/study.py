"""Training, scoring and serving a kernel regression. Importing this loads no SciPy."""

from typing import Any, cast

import numpy as np
from pydantic import BaseModel, ConfigDict, FiniteFloat

from models.arrays import Bools, Floats
from models.forecasting.interface import State
from models.regression.kernel import bandwidths
from models.regression.kernel.smoother import Estimator, Smoother
from models.regression.kernel.weights import Kernel
from models.regression.study import CannotRegress, Report, Sample, assess, scores

MOST_ROWS = 50_000
MOST_INPUTS = 12


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)

    estimator: Estimator = "local_constant"
    """Whether a weighted mean or a weighted plane is fitted around each query."""
    kernel: Kernel = "gaussian"
    """How a row's weight falls with distance. All but `gaussian` end at one bandwidth."""
    bandwidth: bandwidths.Criterion | tuple[FiniteFloat, ...] = "cv_ls"
    """A criterion to search by, or numbers in the inputs' units: one for each, or one for all."""


def run(sample: Sample, settings: Settings, report: Report) -> tuple[dict[str, Any], State]:
    count, width = sample.inputs.shape
    if not 2 <= count <= MOST_ROWS or width > MOST_INPUTS:
        raise CannotRegress(
            f"The table has {count:,} rows and {width} inputs. For kernel regression, "
            f"give 2 to {MOST_ROWS:,} rows and at most {MOST_INPUTS} inputs."
        )

    def fit(rows: Sample, progress: float) -> Smoother:
        return bandwidths.fit(
            rows.inputs,
            rows.target,
            settings.estimator,
            settings.kernel,
            settings.bandwidth,
            lambda done: report(progress + 0.4 * done),
        )

    served = fit(sample, 0.0)
    held_out = assess(sample, lambda train, queries: fit(train, 0.4).predict(queries))
    report(0.8)
    by_aic = settings.bandwidth == "cv_aic"
    criterion = bandwidths.corrected_aic if by_aic else bandwidths.leave_one_out_error
    objective = criterion(served, np.arange(count))
    report(0.9)
    summary = {
        "bandwidths": served.bandwidths.tolist(),
        "objective": objective,
        "fit": scores(sample.target, served.predict(sample.inputs)),
        "held_out": held_out,
    }
    report(1.0)
    return summary, {name: np.asarray(value) for name, value in vars(served).items()}


def predict(state: State, inputs: Floats) -> tuple[Floats, Bools]:
    """The estimates, and which queries are far from all training rows."""
    smoother = Smoother(
        state["inputs"],
        state["target"],
        state["bandwidths"],
        cast(Estimator, str(state["estimator"])),
        cast(Kernel, str(state["kernel"])),
    )
    return smoother.predict(inputs), smoother.far(inputs)
