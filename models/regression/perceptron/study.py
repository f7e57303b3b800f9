"""A what-if model of a table: its report, its predictions and the best use of a budget."""

from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict

from models.arrays import Bools, Floats
from models.forecasting.interface import State
from models.regression.perceptron.collinearity import collinearity
from models.regression.perceptron.neuron import Neuron, Normalisation, train
from models.regression.study import CannotRegress, Report, Sample, assess, far_outside, scores

_ROUNDS = 100
_BATCH_SIZE = 64


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)

    normalisation: Normalisation = "minmax"
    """How inputs are scaled for training. The formula is in the table's own units either way."""


def run(sample: Sample, settings: Settings, report: Report) -> tuple[dict[str, Any], State]:
    """The served model is trained on all rows, and a second one on 80% of them for the check."""
    rows, needed = len(sample.target), len(sample.features) + 4
    if rows < needed:
        raise CannotRegress(
            f"The perceptron needs at least {needed} rows for these inputs, and the table has "
            f"{rows}. Add rows, or use fewer inputs."
        )

    def fit(part: Sample, progress: Report) -> Neuron:
        return train(
            part.inputs, part.target, settings.normalisation, _ROUNDS, _BATCH_SIZE, 0, progress
        )

    neuron = fit(sample, lambda done: report(done / 2))
    held_out = assess(
        sample, lambda part, inputs: fit(part, lambda done: report((1 + done) / 2)).predict(inputs)
    )
    summary = {
        "collinearity": collinearity(sample),
        "formula": _formula(neuron, sample),
        "coefficients": dict(zip(sample.features, neuron.coefficients.tolist(), strict=True)),
        "intercept": neuron.intercept,
        "range": [neuron.low, neuron.high],
        "fit": scores(sample.target, neuron.predict(sample.inputs)),
        "held_out": held_out,
    }
    return summary, {
        "coefficients": neuron.coefficients,
        "intercept": np.array([neuron.intercept]),
        "range": np.array([neuron.low, neuron.high]),
        "lowest": sample.inputs.min(axis=0),
        "highest": sample.inputs.max(axis=0),
    }


def predict(state: State, inputs: Floats) -> tuple[Floats, Bools]:
    """The outcomes, and which rows have an input far outside its training range."""
    neuron = Neuron(state["coefficients"], state["intercept"].item(), *state["range"].tolist())
    return neuron.predict(inputs), far_outside(inputs, state["lowest"], state["highest"])


def optimise(state: State, costs: Floats, lower: Floats, upper: Floats, budget: float) -> Floats:
    """The inputs within their bounds that minimise the outcome, with costs @ inputs <= budget.

    The outcome rises with the weighted sum, so this is a fractional knapsack: start from the
    cheapest plan, and buy what helps most for its cost first.
    """
    if (lower > upper).any():
        at = int(np.argmax(lower > upper))
        raise CannotRegress(
            f"A lower bound, {lower[at]:g}, is above its upper bound, {upper[at]:g}. Swap them."
        )
    coefficients = state["coefficients"]
    starts_high = np.where(costs == 0, coefficients < 0, costs < 0)
    plan, dearest = np.where(starts_high, [upper, lower], [lower, upper]).astype(float)
    least = float(costs @ plan)
    if least - budget > 1e-12 * abs(least):
        raise CannotRegress(
            f"The cheapest plan within the bounds costs {least:.12g}, and the budget is "
            f"{budget:.12g}. Raise the budget, or widen the bounds."
        )
    left = max(budget - least, 0.0)
    helpful = np.flatnonzero(coefficients * costs < 0)
    for at in helpful[np.argsort(coefficients[helpful] / costs[helpful], kind="stable")]:
        price = costs[at] * (dearest[at] - plan[at])
        plan[at] = dearest[at] if price <= left else plan[at] + left / costs[at]
        left = max(left - price, 0.0)
    return np.asarray(plan)


def _formula(neuron: Neuron, sample: Sample) -> str:
    def term(value: float) -> str:
        return f"{'-' if value < 0 else '+'} {abs(value):.10g}"

    def name(text: str) -> str:
        return text if text.isidentifier() else f"[{text}]"

    products = " ".join(
        f"{term(coefficient)} * {name(feature)}"
        for coefficient, feature in zip(neuron.coefficients, sample.features, strict=True)
    )
    return (
        f"{name(sample.target_name)} = {neuron.high - neuron.low:.10g} / "
        f"(1 + exp(-({neuron.intercept:.10g} {products}))) {term(neuron.low)}"
    )
