"""A tiny run of the soak."""

import sys

from conftest import ROOT


def test_killed_and_long_jobs_end_cleanly(run, build):
    sizes = ["--launches", 15, "--collectives", 30000]
    done = run(
        [sys.executable, ROOT / "scripts/soak.py", "--build-dir", build, *sizes], timeout=180
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "15 launches" in done.stdout and "21000 collectives" in done.stdout
