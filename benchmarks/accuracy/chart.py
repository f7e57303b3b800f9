"""The errors of every row, side by side."""

from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from benchmarks.accuracy.report import Results, winner
from benchmarks.accuracy.rows import HTTP, LABELS, is_peer
from models.arrays import Floats

_PANELS = {
    "pi1": "Competition, day 1 (PI1)",
    "pi3": "Competition, days 2 to 7 (PI3)",
    "mae_336": "Rolling, 336 hours",
}
_OURS, _OTHERS = "#1769aa", "#a9b1ba"
_STYLE = {"font.size": 9, "svg.hashsalt": "metercast"}


def draw(results: Results, teams: Floats | None, path: Path) -> None:
    bars = [
        (label, results[name], _OTHERS if is_peer(name) else _OURS)
        for name, label in LABELS.items()
        if name in results and not name.endswith(HTTP)
    ]
    bars += [(label, figures, _OTHERS) for label, figures in winner(teams).items()]
    bars = sorted((bar for bar in bars if "pi3" in bar[1]), key=lambda bar: -bar[1]["pi3"])
    with rc_context(_STYLE):
        figure = Figure(figsize=(9, 0.8 + 0.3 * len(bars)), layout="constrained")
        panels = figure.subplots(1, len(_PANELS), sharex=True, sharey=True)
        for axes, (key, title) in zip(panels, _PANELS.items(), strict=True):
            for position, (_, figures, colour) in enumerate(bars):
                if key in figures:
                    drawn = axes.barh(position, figures[key], height=0.65, color=colour)
                    axes.bar_label(drawn, fmt="%.3f", padding=3)
            axes.set_title(title, loc="left", fontsize=9, fontweight="bold")
            axes.set_yticks(range(len(bars)), [label for label, _, _ in bars])
            axes.tick_params(left=False, bottom=False, labelbottom=False)
            axes.spines[["top", "right", "bottom"]].set_visible(False)
            axes.margins(x=0.2)
        figure.supxlabel("Mean absolute error in L/s over ten districts; less is better", size=9)
        figure.savefig(path, dpi=130, metadata={"Date": None})
