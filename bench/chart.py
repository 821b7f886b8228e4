#!/usr/bin/env python3
"""Draws the chart of docs/performance.md from the JSON that run.py writes.

Each headline CPU cell gets a panel, with a bar per thread-safe implementation.
"""

import argparse
import json
import math
import sys
from html import escape
from pathlib import Path

THREAD_SAFE = ("watchdog", "takt", "asio", "jdk", "netty", "libevent")
CAPTIONS = {
    "churn": "Cancel and schedule",
    "reset": "Move a deadline",
    "fire": "Schedule and run",
    "periodic": "One periodic run",
}
COLUMNS = 2
MARGIN, HEADING = 20, 62
PANEL_WIDTH, LABEL_WIDTH, LONGEST_BAR = 400, 90, 240
ROW_HEIGHT, BAR_HEIGHT, PANEL_PADDING = 18, 12, 40
STYLE = """
text { font: 12px system-ui, sans-serif; fill: #424a53 }
.title, .caption, text.takt { font-weight: 600; fill: #1f2328 }
.title { font-size: 16px }
.caption { font-size: 13px }
rect { fill: #afb8c1 }
rect.takt { fill: #0969da }
rect.paper { fill: #ffffff }
"""


def text(x, y, content, style="", anchor="start"):
    place = f'x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}"'
    return f'<text {place} class="{style}">{escape(content)}</text>'


def panel(row, titles, left, top):
    workload, size = row["cell"].split("/")
    yield text(left, top + 12, f"{CAPTIONS[workload]}, {size} tasks", "caption")
    bars = {name: row["medians"][name] for name in THREAD_SAFE if name in row["medians"]}
    x = left + LABEL_WIDTH
    for line, (name, value) in enumerate(bars.items()):
        y = top + 22 + line * ROW_HEIGHT
        width = max(1, LONGEST_BAR * value / max(bars.values()))
        style = "takt" if name in ("takt", "watchdog") else name
        yield text(x - 6, y + 10, titles[name].strip("`"), style, "end")
        yield f'<rect x="{x}" y="{y}" width="{width:.1f}" height="{BAR_HEIGHT}" class="{style}"/>'
        yield text(x + width + 6, y + 10, f"{float(f'{value:.2g}'):,.0f}", style)


def chart(rows, titles):
    panel_height = len(THREAD_SAFE) * ROW_HEIGHT + PANEL_PADDING
    width = 2 * MARGIN + COLUMNS * PANEL_WIDTH
    height = HEADING + math.ceil(len(rows) / COLUMNS) * panel_height
    title = "CPU time per operation, in nanoseconds"
    yield (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" role="img">'
    )
    yield f"<title>{title}</title><style>{STYLE}</style>"
    yield f'<rect width="{width}" height="{height}" rx="6" class="paper"/>'
    yield text(MARGIN, 28, title, "title")
    yield text(MARGIN, 46, "Thread-safe timers. Shorter is better; each panel has its own scale.")
    for index, row in enumerate(rows):
        line, column = divmod(index, COLUMNS)
        yield from panel(row, titles, MARGIN + column * PANEL_WIDTH, HEADING + line * panel_height)
    yield "</svg>"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("json", type=Path, help="written by run.py --json")
    parser.add_argument("svg", type=Path, help="the chart to write")
    options = parser.parse_args()
    try:
        results = json.loads(options.json.read_text())
        rows = [r for r in results["rows"] if (r["group"], r["figure"]) == ("headline", "CPU")]
        if results["quick"] or not rows:
            sys.exit(f"chart.py: {options.json} needs the headline cells, run without --quick")
        options.svg.write_text("\n".join(chart(rows, results["titles"])) + "\n")
    except OSError as error:
        sys.exit(f"chart.py: {error}")
    except (ValueError, KeyError, TypeError):
        sys.exit(f"chart.py: {options.json} was not written by run.py")


if __name__ == "__main__":
    main()
