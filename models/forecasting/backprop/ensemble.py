"""Trained networks, how far to trust them at each lead, and the spread of their errors."""

from dataclasses import dataclass

import numpy as np

from models.arrays import Floats, Ints
from models.forecasting.backprop.examples import Examples
from models.forecasting.backprop.network import Networks, Singles, train
from models.forecasting.bands import Spread, lead_groups

STEPS = 700
FURTHER_STEPS = 400
DOUBT = 3.0
# Held-out days flatter the networks while there are few, as they lie beside those trained on.
_YOUNG_DOUBT, _YOUNG_DAYS = 7.0, (42, 56)
_FEWEST_STEPS = 100


@dataclass(frozen=True, eq=False)
class Blend:
    """By lead: the share of the networks' answer to keep, then the pull to the last value.

    Networks that learnt noise are kept little, and a series that wanders is pulled hard.
    """

    log_leads: Floats
    trust: Floats
    pull: Floats

    @classmethod
    def fit(cls, answers: Floats, examples: Examples, days: float) -> "Blend":
        doubt = np.interp(days, _YOUNG_DAYS, (_YOUNG_DOUBT, DOUBT))
        leads, slots, rows = examples.leads, examples.slots, []
        for group in lead_groups(leads) or [np.arange(len(leads))]:
            wanted = examples.wanted[group]
            # In a history only a few leads long, even held-out examples agree by chance.
            lead = leads[group].mean()
            evidence = slots / (slots + DOUBT * lead)
            trust = slots / (slots + doubt * lead) * _share(answers[group], wanted)
            kept = trust * answers[group]
            pull = evidence * _share(examples.last[group] - kept, wanted - kept)
            rows.append((np.log(leads[group]).mean(), trust, pull))
        return cls(*np.array(rows).T)

    def apply(self, answers: Floats, last: Floats, leads: Ints) -> Floats:
        log_leads = np.log(leads)
        kept = np.interp(log_leads, self.log_leads, self.trust) * answers
        return kept + np.interp(log_leads, self.log_leads, self.pull) * (last - kept)


@dataclass(frozen=True, eq=False)
class Ensemble:
    networks: Networks
    blend: Blend
    spread: Spread

    def correction(self, inputs: Singles, last: Floats, leads: Ints) -> Floats:
        """What to add to the base."""
        return self.blend.apply(self.networks.each(inputs).mean(axis=0, dtype=float), last, leads)


def fit_ensemble(
    examples: Examples,
    days: float,
    count: int,
    units: int,
    seed: int,
    start: Networks | None = None,
) -> tuple[Ensemble, Floats]:
    """Also gives each example's error, made by the one network that was not trained on it."""
    inputs, fold = examples.inputs, examples.stretch % count
    shares = [np.flatnonzero(fold != n) for n in range(count)]
    steps = int(np.clip(examples.slots // 4, _FEWEST_STEPS, FURTHER_STEPS if start else STEPS))
    wanted = examples.wanted.astype(np.float32)
    networks = train(inputs, wanted, shares, units, steps, np.random.default_rng(seed), start)
    answers = np.empty(len(wanted))
    for n in range(count):
        one = Networks(networks.hidden[n], networks.output[n], networks.skip[n])
        answers[fold == n] = one.each(inputs[fold == n])
    blend = Blend.fit(answers, examples, days)
    errors = examples.wanted - blend.apply(answers, examples.last, examples.leads)
    spread = Spread.fit(errors, examples.leads, examples.hours, examples.slots)
    return Ensemble(networks, blend, spread), errors


def _share(offered: Floats, wanted: Floats) -> float:
    """The factor between 0 and 1 on `offered` that leaves the least absolute error."""
    useful = np.abs(offered) > 1e-12
    if not useful.any():
        return 0.0
    ratios, weights = wanted[useful] / offered[useful], np.abs(offered[useful])
    median = np.quantile(ratios, 0.5, weights=weights, method="inverted_cdf")
    return float(np.clip(median, 0.0, 1.0))
