#!/usr/bin/env python3
"""Counts the results that scripts/test left in build trees: tally.py BUILD_DIR...

A report of pytest's, named *.xml, may stand for a tree.

It prints why tests were skipped. With CI=true, a skip counts as a failure unless its reason is in
tests/expected_skips.txt.
"""

import os
import re
import sys
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

EXPECTED_SKIPS = Path(__file__).resolve().parent.parent / "tests/expected_skips.txt"


@dataclass
class Tally:
    passed: int = 0
    failed: int = 0
    skips: list[tuple[str, str]] = field(default_factory=list)  # Each test, and its reason.


def count_unit_tests(log: Path, tally: Tally) -> None:
    """ctest knows only programs; the cases inside them are in what CMocka printed."""
    programs = re.split(r"^\d+/\d+ Testing: .*$", log.read_text(errors="replace"), flags=re.M)
    for output in programs[1:]:
        started, passed = output.count("[ RUN      ]"), output.count("[       OK ]")
        # A case's reason is the last line that it printed before skip().
        skips = re.findall(
            r"\[ RUN      \] (.+)\n(?:(?!\[ RUN )(.*)\n)*?\[  SKIPPED \] \1\n", output
        )
        tally.passed += passed
        tally.skips += skips
        if "\nTest Passed.\n" not in output:
            # A crash, or a sanitizer's report at exit, may belong to no case.
            tally.failed += max(started - passed - len(skips), 1)
        elif not started:
            tally.passed += 1


def count_system_tests(report: Path, tally: Tally) -> None:
    for case in ElementTree.parse(report).iter("testcase"):
        if {child.tag for child in case} & {"failure", "error"}:
            tally.failed += 1
        elif (skip := case.find("skipped")) is not None:
            tally.skips.append((case.get("name", ""), skip.get("message", "")))
        else:
            tally.passed += 1


def fail_unexpected_skips(tally: Tally) -> None:
    lines = EXPECTED_SKIPS.read_text().splitlines()
    expected = tuple(line for line in lines if line and not line.startswith("#"))
    for test, reason in list(tally.skips):
        if not reason.startswith(expected):
            print(f"FAILED {test}: CI does not expect this skip: {reason or 'no reason given'}")
            tally.skips.remove((test, reason))
            tally.failed += 1


def main() -> int:
    tally = Tally()
    for build in map(Path, sys.argv[1:]):
        sources = [
            (count_unit_tests, build / "Testing/Temporary/LastTest.log"),
            (count_system_tests, build / "pytest.xml"),
        ]
        if build.suffix == ".xml":
            sources = [(count_system_tests, build)]
        for count, results in sources:
            if results.exists():
                count(results, tally)
            else:
                print(f"These tests did not run to their end: there is no {results}")
                tally.failed += 1
    if os.environ.get("CI") == "true":
        fail_unexpected_skips(tally)
    for reason, number in Counter(reason for _, reason in tally.skips).items():
        print(f"Skipped {number}: {reason or 'no reason given'}")
    print(f"{tally.passed} passed, {tally.failed} failed, {len(tally.skips)} skipped")
    return int(tally.failed > 0 or tally.passed == 0)


if __name__ == "__main__":
    sys.exit(main())
