"""What the tests of the ways to start a job have in common."""

import re


def ranks_of(output):
    """The lines of tests/programs/start.c as dictionaries, in the order of their ranks."""
    lines = [dict(re.findall(r"(\w+)=(\S*)", line)) for line in output.splitlines()]
    ranks = sorted((line for line in lines if "leader" in line), key=lambda r: int(r["rank"]))
    assert [(r["rank"], r["size"]) for r in ranks] == [
        (str(i), str(len(ranks))) for i in range(len(ranks))
    ], output
    return ranks


def column(output, key):
    """Such as "n1 n1 n2" for the key "name"."""
    return " ".join(rank[key] for rank in ranks_of(output))
