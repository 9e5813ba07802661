#!/usr/bin/env python3
"""Draws a small file from RUCT_TRACE as a picture, such as docs/slow_rank.png."""

import argparse
import json
from collections import defaultdict
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.patches import Patch

OUTSIDE = "#dddddd"


def draw(events: list[dict[str, Any]]) -> Figure:
    tracks = {e["pid"]: e["args"]["name"] for e in events if e["name"] == "process_name"}
    calls = [e for e in events if e["ph"] == "X"]
    names = list(dict.fromkeys(call["name"] for call in calls))
    colours = {name: f"C{i}" for i, name in enumerate(names)}
    spans = defaultdict(list)
    for call in calls:
        spans[call["pid"], call["name"]].append((call["ts"] / 1000, call["dur"] / 1000))
    end = max(call["ts"] + call["dur"] for call in calls) / 1000

    figure = Figure(figsize=(9, 1.2 + 0.4 * len(tracks)), layout="constrained")
    axes = figure.subplots()
    for row, pid in enumerate(sorted(tracks)):
        axes.broken_barh([(0, end)], (row - 0.35, 0.7), color=OUTSIDE)
        for name in names:
            axes.broken_barh(spans[pid, name], (row - 0.35, 0.7), color=colours[name], lw=0.5)
    axes.set_yticks(range(len(tracks)), [tracks[pid] for pid in sorted(tracks)])
    axes.set(xlabel="milliseconds", xlim=(0, end), ylim=(len(tracks) - 0.5, -0.5))
    keys = {"outside MPI": OUTSIDE} | colours
    handles = [Patch(color=colour, label=name) for name, colour in keys.items()]
    axes.legend(handles=handles, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trace", type=Path)
    parser.add_argument("picture", type=Path)
    args = parser.parse_args()
    events = json.loads(args.trace.read_text(encoding="utf-8"))["traceEvents"]
    draw(events).savefig(args.picture, dpi=100)


if __name__ == "__main__":
    main()
