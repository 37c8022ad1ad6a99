"""Draws the benchmark's figures: chart.py FIGURES.json CHART.svg

Each ratio is a bar on a logarithmic axis of speed, so that right is always better.
"""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

SLOWEST, FASTEST = 1 / 16, 64
INCHES_A_BAR = 0.2


@dataclass
class Bar:
    label: str
    ratio: float
    speed: float  # the ratio, inverted if it is a cost
    target_speed: float | None
    is_missed: bool


def read_report(path: Path) -> tuple[str, list[Bar]]:
    """Returns the caption, and a bar for each figure that is a measured ratio."""
    report = json.loads(path.read_text())
    bars = []
    for figure in report["figures"]:
        ratio = figure["value"]
        if ratio is None or figure["unit"] != "x":
            continue
        power, target = (-1, figure["at_most"]) if "at_most" in figure else (1, figure["at_least"])
        label = f"{figure['title']}; {figure['measure']}"
        is_missed = figure["verdict"] == "missed"
        bars.append(Bar(label, ratio, ratio**power, target and target**power, is_missed))
    return report["setting"], bars


def draw(caption: str, bars: list[Bar]) -> Figure:
    chart = Figure(figsize=(6, INCHES_A_BAR * (len(bars) + 1)))
    axes = chart.add_axes((0, 0, 1, 1))
    axes.set_xscale("log", base=2)
    for row, bar in enumerate(bars):
        axes.barh(row, bar.speed - 1, left=1, color="#d9822b" if bar.is_missed else "#3b7dd8")
        if bar.target_speed:
            axes.vlines(bar.target_speed, row - 0.5, row + 0.5, color="black")
        axes.text(FASTEST * 1.1, row, f"{bar.ratio:.2f}x", verticalalignment="center")

    powers = range(-4, 7)
    axes.set_xticks([2**k for k in powers], [f"1/{2**-k}" if k < 0 else f"{2**k}" for k in powers])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_yticks(range(len(bars)), [bar.label for bar in bars])
    axes.set(xlim=(SLOWEST, FASTEST), ylim=(len(bars), -1), axisbelow=True, title=caption)
    axes.set_xlabel("Right is faster. A black mark is the target, and an orange bar has missed it.")
    axes.grid(axis="x", color="#ddd")
    return chart


def main() -> None:
    figures, output = map(Path, sys.argv[1:])
    # With "none", labels stay text that can be searched, and are not drawn as outlines.
    matplotlib.rcParams.update({"svg.fonttype": "none", "font.size": 9})
    draw(*read_report(figures)).savefig(output, bbox_inches="tight")


main()
