"""Reads what RUCT_STATS prints and RUCT_TRACE writes."""

import json
import re
from collections import namedtuple

Row = namedtuple("Row", "calls bytes seconds waiting moving ranks")


def rows_of(report):
    """By function and algorithm, such as ("Send", "-")."""
    lines = re.findall(r"^ +MPI_(\w+) +(\S+)((?: +[\d.]+){6})$", report, re.M)
    return {(call, algorithm): Row(*map(float, rest.split())) for call, algorithm, rest in lines}


class Trace:
    def __init__(self, path):
        document = json.loads(path.read_text(encoding="utf-8"))
        self.summary = document["otherData"]
        self.events = document["traceEvents"]
        self.tracks = {
            event["args"]["name"]: event["pid"]
            for event in self.events
            if event["name"] == "process_name"
        }

    def of(self, rank, name=None, phase="X"):
        (pid,) = [pid for track, pid in self.tracks.items() if track.startswith(f"rank {rank} ")]
        events = [e for e in self.events if e["ph"] == phase and e["pid"] == pid]
        return [e for e in events if name in (None, e["name"])]

    def arguments(self, rank, name):
        """Of the one such call, less those that differ from run to run."""
        (event,) = self.of(rank, name)
        return {k: v for k, v in event["args"].items() if k not in ("id", "waiting_us")}

    def assert_one_clock(self, ranks, tolerance_us):
        """No rank may leave a barrier before another has entered it."""
        barriers = list(zip(*(self.of(r, "MPI_Barrier") for r in range(ranks)), strict=True))
        assert barriers
        for barrier in barriers:
            last_in = max(e["ts"] for e in barrier)
            assert 0 < last_in <= min(e["ts"] + e["dur"] for e in barrier) + tolerance_us
