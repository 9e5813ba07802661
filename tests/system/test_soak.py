"""A tiny run of the soak."""

import re
import sys
from types import SimpleNamespace

import pytest
import soak
from conftest import ROOT


def test_killed_and_long_jobs_end_cleanly(run, build):
    sizes = ["--launches", 15, "--survivals", 12, "--collectives", 30000]
    done = run(
        [sys.executable, ROOT / "scripts/soak.py", "--build-dir", build, *sizes], timeout=180
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "15 launches" in done.stdout and "21000 collectives" in done.stdout
    assert re.search(r"under --grace, [1-9]\d* ranks survived", done.stdout)
    assert "12 jobs lost ranks" in done.stdout


def test_every_survivor_saves_or_goes_on_across_hosts(run, build, cluster):
    sizes = ["--launches", 0, "--survivals", 4, "--collectives", 0, "--hosts", "n1,n2"]
    command = [sys.executable, ROOT / "scripts/soak.py", "--build-dir", build, *sizes]
    done = run(cluster.on("head", *command), timeout=180)
    assert done.returncode == 0 and "4 jobs lost ranks" in done.stdout, done.stdout + done.stderr


@pytest.mark.parametrize("survivors", [[], [11], [11, 11], [11, 12, 13]], ids=str)
def test_the_soak_fails_unless_exactly_the_other_ranks_survive(survivors):
    output = "ready 11\nready 12\nready 13\n" + "".join(f"survived {pid}\n" for pid in survivors)
    with pytest.raises(soak.Failure, match="a survivor did not finish"):
        soak.count_survivors(soak.Job(SimpleNamespace(returncode=137), output), victim=13)


def test_the_files_of_other_programs_are_no_leftovers(tmp_path):
    for name in ["sm_segment.host.0.30b40001.0", "mpich_shm_acd1d30d_0", "ucx_shm_posix_1f"]:
        (tmp_path / name).touch()
    files = {name for name in soak.shared_memory(tmp_path) if not name.startswith("segment ")}
    assert files == {"ucx_shm_posix_1f"}
