#!/usr/bin/env python3
"""Counts the results that scripts/test left in build trees: tally.py BUILD_DIR..."""

import re
import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree


def count_unit_tests(log: Path) -> Counter[str]:
    """ctest knows only programs; the cases inside them are in what CMocka printed."""
    counts: Counter[str] = Counter()
    programs = re.split(r"^\d+/\d+ Testing: .*$", log.read_text(errors="replace"), flags=re.M)
    for output in programs[1:]:
        started, passed = output.count("[ RUN      ]"), output.count("[       OK ]")
        skipped = sum(int(n) for n in re.findall(r"(\d+) SKIPPED TEST", output))
        counts.update(passed=passed, skipped=skipped)
        if "\nTest Passed.\n" not in output:
            # A crash, or a sanitizer's report at exit, may belong to no case.
            counts["failed"] += max(started - passed - skipped, 1)
        elif not started:
            counts["passed"] += 1
    return counts


def count_system_tests(report: Path) -> Counter[str]:
    counts: Counter[str] = Counter()
    for case in ElementTree.parse(report).iter("testcase"):
        marks = {child.tag for child in case}
        if marks & {"failure", "error"}:
            counts["failed"] += 1
        else:
            counts["skipped" if "skipped" in marks else "passed"] += 1
    return counts


def main() -> int:
    total: Counter[str] = Counter()
    for build in map(Path, sys.argv[1:]):
        for count, results in [
            (count_unit_tests, build / "Testing/Temporary/LastTest.log"),
            (count_system_tests, build / "pytest.xml"),
        ]:
            if results.exists():
                total += count(results)
            else:
                print(f"These tests did not run to their end: there is no {results}")
                total["failed"] += 1
    print(f"{total['passed']} passed, {total['failed']} failed, {total['skipped']} skipped")
    return int(total["failed"] > 0 or total["passed"] == 0)


if __name__ == "__main__":
    sys.exit(main())
