"""The annual pipeline's backtest on California's suppliers, beside Li, Li and Wu's figures."""

import argparse
import time
from pathlib import Path

import numpy as np

from benchmarks.table import markdown
from models.panel import Panel, plan

FACTORS = ("precipitation", "temperature", "pdsi")
PAPER = {"full": "0.127", "plain_elman": "0.270"}


def load(path: Path) -> Panel:
    rows = np.genfromtxt(path, delimiter=",", names=True, dtype=None, encoding="utf-8")
    return Panel(
        rows=np.arange(len(rows)) + 2,
        entities=rows["supplier"].tolist(),
        periods=rows["year"],
        target=rows["demand"].astype(np.float64),
        target_name="demand",
        factors={name: rows[name] for name in FACTORS},
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_dir", type=Path, help="the folder with california_annual.csv")
    panel = load(parser.parse_args().data_dir / "california_annual.csv")
    start = time.perf_counter()
    result = plan(panel)
    seconds = time.perf_counter() - start
    years = map(str, result["backtest"]["periods"])
    header = ("Variant", *years, "MAPE", "sMAPE", "MAE, millions", "Paper's MAPE")
    rows = (
        [
            each["name"],
            *(f"{scores['mape']:.4f}" for scores in (*each["by_period"], each)),
            f"{each['smape']:.4f}",
            f"{each['mae'] / 1e6:.0f}",
            PAPER.get(each["name"], ""),
        ]
        for each in result["backtest"]["variants"]
    )
    print(markdown(header, rows))
    print(f"\n{result['reason']}\n{len(panel.rows)} rows took {seconds:.1f} s.")


if __name__ == "__main__":
    main()
