"""Run the benchmark "compare" with all other arguments, and draw its query times."""

import argparse
import math
import re
import subprocess
import sys
from html import escape
from pathlib import Path

COLORS = {"duckdb": "#d98e04", "columnstore": "#1f62a8", "heap": "#777777"}
LABELS = {"duckdb": "DuckDB"}
WIDTH, LEFT, RIGHT, TOP, ROW = 760, 160, 690, 96, 18


def text(x: float, y: float, words: str, anchor: str = "start", size: int = 12) -> str:
    return f'<text x="{x:.0f}" y="{y + 4:.0f}" text-anchor="{anchor}" font-size="{size}">{escape(words)}</text>'


def line(x1: float, y1: float, x2: float, y2: float, color: str) -> str:
    return f'<path d="M{x1:.0f} {y1:.0f}L{x2:.0f} {y2:.0f}" stroke="{color}"/>'


def dot(x: float, y: float, engine: str) -> str:
    return f'<circle cx="{x:.0f}" cy="{y:.0f}" r="4.5" fill="{COLORS.get(engine, "black")}"/>'


def draw(title: str, output: str) -> str:
    """A row for each query and a dot for each engine, on a logarithmic scale; the ratio is for the last engine."""
    engines = re.findall(r"^hot, ms(.*)", output, re.MULTILINE)[0].split()
    rows = re.findall(r"^(\w+)((?: +[\d.]+)+) ?$", output, re.MULTILINE)
    # compare prints tenths of a millisecond.
    times = {name: [max(float(figure), 0.1) for figure in figures.split()] for name, figures in rows}
    low = math.floor(math.log10(min(map(min, times.values()))))
    high = math.floor(math.log10(max(map(max, times.values())))) + 1
    bottom = TOP + ROW * len(times)

    def place(milliseconds: float) -> float:
        return LEFT + (RIGHT - LEFT) * (math.log10(milliseconds) - low) / (high - low)

    summary = re.findall(r"^(.*DuckDB's speed.*), failed", output, re.MULTILINE)[-1]
    shapes = [
        text(16, 22, title, size=16),
        text(16, 44, summary),
        text(WIDTH - 16, TOP - 22, "DuckDB's time over ours", "end"),
    ]
    for i, engine in enumerate(engines):
        shapes += [
            dot(LEFT + 110 * i, TOP - 22, engine),
            text(LEFT + 110 * i + 10, TOP - 22, LABELS.get(engine, engine)),
        ]
    for power in range(low, high + 1):
        x = place(10**power)
        shapes += [line(x, TOP - 8, x, bottom, "#dddddd"), text(x, bottom + 10, f"{10**power:g} ms", "middle")]
    for i, name in enumerate(sorted(times, key=lambda name: -times[name][0])):
        y, places = TOP + ROW * i, [place(milliseconds) for milliseconds in times[name]]
        shapes += [text(LEFT - 12, y, name, "end"), line(min(places), y, max(places), y, "#999999")]
        shapes += [dot(x, y, engine) for x, engine in zip(places, engines, strict=True)]
        shapes.append(text(WIDTH - 16, y, f"{times[name][0] / times[name][-1]:.1f}x", "end"))
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 30}" font-family="sans-serif">',
            f'<title>{escape(title)}</title><rect width="100%" height="100%" fill="white"/>',
            *shapes,
            "</svg>\n",
        ]
    )


def main() -> int:
    here = Path(__file__).parent
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("workload", help="as for compare")
    parser.add_argument("--output", type=Path, default=here.parents[1] / "docs/benchmark.svg", help="the SVG to write")
    args, options = parser.parse_known_args()

    output = ""
    command = [sys.executable, str(here / "compare.py"), args.workload, *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as compare:
        for printed in compare.stdout or []:
            print(printed, end="", flush=True)
            output += printed
    if compare.returncode == 0:
        words = ["Query times of", args.workload, *(option for option in options if option != "--reuse")]
        args.output.write_text(draw(" ".join(words), output))
        print(f"drew {args.output}")
    return compare.returncode


if __name__ == "__main__":
    sys.exit(main())
