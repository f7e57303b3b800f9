"""Measure Metercast's forecasts beside its peers', and print the tables."""

import argparse
import json
import sys
from importlib.util import find_spec
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks import districts
from benchmarks.accuracy import chart, memory, protocols, rows, scores, speed
from benchmarks.accuracy.protocols import Districts, Figures
from benchmarks.accuracy.report import Results, report
from benchmarks.accuracy.served import Served
from benchmarks.service import running
from models.arrays import Floats
from models.forecasting.registry import DEFAULT_METHOD

_PARTS = ("competition", "rolling", "next", "speed", "memory")


def main() -> None:
    options = _options()
    data = districts.load()
    teams = scores.load_teams(options.data_dir) if options.data_dir else None
    kept: Path | None = options.results
    results: Results = json.loads(kept.read_text()) if kept and kept.exists() else {}
    for name in options.only:
        for part in options.parts:
            print(f"Measuring {name}: {part}", file=sys.stderr)
            results.setdefault(name, {}).update(_measure(name, part, data, teams))
            if kept:
                kept.write_text(json.dumps(results, indent=2) + "\n")
    print(report(results, teams))
    if options.chart:
        chart.draw(results, teams, options.chart)


def _measure(name: str, part: str, data: Districts, teams: Floats | None) -> Figures:
    if name.endswith(rows.HTTP):
        if part != "competition":
            return {}
        with running() as service:
            served = Served(service.client, name.removesuffix(rows.HTTP))
            return protocols.competition(served, data, teams)
    if part == "memory":
        return {} if name in (rows.CHRONOS, rows.MEDIAN) else memory.peak(name, data)
    forecaster = rows.forecaster(name)
    reference = forecaster if name == rows.REFERENCE else rows.forecaster(rows.REFERENCE)
    # The limit reaches only the libraries that are loaded by now.
    with threadpool_limits(1):
        if part == "competition":
            return protocols.competition(protocols.refitting(forecaster), data, teams)
        if part == "rolling":
            return protocols.rolling(protocols.refitting(forecaster), data)
        if part == "next":
            return protocols.next_slot(forecaster, data)
        return speed.times(forecaster, reference, data)


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    add = parser.add_argument
    add("data_dir", type=Path, nargs="?", help="to rank among the teams: has bwdf/team_scores.csv")
    add(
        "--only",
        nargs="*",
        choices=rows.LABELS,
        default=rows.USUAL,
        metavar="NAME",
        help=f"the rows to measure, or none to print the kept ones: {', '.join(rows.LABELS)}",
    )
    add("--parts", nargs="+", choices=_PARTS, default=_PARTS, help="what to measure of each row")
    add("--http", action="store_true", help="also run the competition through the service")
    add("--chronos", action="store_true", help="also measure amazon/chronos-2")
    add("--results", type=Path, metavar="FILE", help="a JSON file that keeps rows between runs")
    add("--chart", type=Path, metavar="FILE", help="draw every row into a PNG or SVG file")
    options = parser.parse_args()
    added = [DEFAULT_METHOD + rows.HTTP] * options.http + [rows.CHRONOS] * options.chronos
    options.only = list(dict.fromkeys([*options.only, *added]))
    if rows.CHRONOS in options.only and find_spec("chronos") is None:
        parser.error("Chronos-2 is not installed. Add `--with chronos-forecasting` to `uv run`.")
    return options


if __name__ == "__main__":
    main()
