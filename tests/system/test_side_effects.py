"""The library leaves the program's process as it found it, with or without ructrun."""

import re
import signal

import pytest
from conftest import ROOT

FINDINGS = {
    "signals": "0 changed",
    "blocked-signal": "received",
    "traps": "kept",
    "fork": "child gave 7",
    "child-exits": "child gave 0",
    "environment": "0 of UCX's variables",
    "ports": "no network socket",
}


def environment(check):
    """A forked child exits with the rank's UCX still open, which the leak checker would report."""
    return {"LSAN_OPTIONS": "detect_leaks=0"} if check.startswith("child") else {}


@pytest.mark.parametrize("check", FINDINGS)
def test_a_singleton_is_left_as_it_was(run, programs, check):
    job = run([programs / "side_effects", check], env=environment(check))
    assert (job.returncode, job.stdout, job.stderr) == (0, FINDINGS[check] + "\n", "")


@pytest.mark.parametrize("shm", ["0", "1"])
@pytest.mark.parametrize("check", FINDINGS)
def test_a_rank_is_left_as_it_was(ructrun, programs, check, shm):
    job = ructrun(3, programs / "side_effects", check, env=environment(check) | {"RUCT_SHM": shm})
    assert (job.returncode, job.stdout, job.stderr) == (0, (FINDINGS[check] + "\n") * 3, "")


def test_a_child_that_communicates_fails_alone(ructrun, programs):
    job = ructrun(2, programs / "side_effects", "child-communicates")
    assert (job.returncode, job.stdout) == (0, "child gave 1\n" * 2)
    assert re.search(r"child forked by rank 1 .*MPI_Barrier: only the rank itself", job.stderr)


def test_the_child_of_a_singleton_may_call_collectives(run, programs):
    job = run([programs / "side_effects", "child-communicates"], env=environment("child"))
    assert (job.returncode, job.stdout, job.stderr) == (0, "child gave 0\n", "")


def test_a_hangup_is_not_caught(run, programs):
    assert run([programs / "side_effects", "hangup"]).returncode == -signal.SIGHUP


@pytest.mark.parametrize(("ranks", "shm", "used"), [(1, "1", 0), (3, "1", 0), (3, "0", 1)])
def test_one_host_needs_neither_ucx_nor_system_v(ructrun, programs, ranks, shm, used):
    job = ructrun(ranks, programs / "side_effects", "mappings", env={"RUCT_SHM": shm})
    assert (job.returncode, job.stderr) == (0, "")
    assert job.stdout == f"UCX {used}, System V {used}\n" * ranks


def test_ranks_with_closed_standard_streams_still_share_memory(ructrun, programs):
    job = ructrun(3, programs / "side_effects", "closed-streams")
    assert (job.returncode, job.stdout) == (0, "0 taken, UCX 0\n" * 3), job.stderr


def test_the_users_own_ucx_settings_win(ructrun, programs):
    env = {"RUCT_SHM": "0", "UCX_TLS": "tcp", "UCX_NET_DEVICES": "lo"}
    job = ructrun(2, programs / "side_effects", "ports", env=env)
    assert (job.returncode, job.stdout, job.stderr) == (0, "a network socket\n" * 2, "")


@pytest.mark.parametrize("shm", ["0", "1"])
@pytest.mark.parametrize(("wait", "finding"), [("auto", "slept"), ("spin", "spun")])
def test_a_rank_sleeps_while_it_waits_unless_told_to_spin(ructrun, programs, shm, wait, finding):
    job = ructrun(2, programs / "side_effects", "sleeps", env={"RUCT_SHM": shm, "RUCT_WAIT": wait})
    assert (job.returncode, job.stdout) == (0, finding + "\n"), job.stderr


@pytest.mark.parametrize("shm", ["0", "1"])
def test_a_ranks_memory_stays_small(run, ructrun, build, sanitizers, tmp_path, shm):
    if sanitizers:
        pytest.skip("a sanitizer's own memory hides the library's")
    program = tmp_path / "footprint"
    assert run([build / "bin/ructcc", ROOT / "bench/footprint.c", "-o", program]).returncode == 0
    job = ructrun(2, program, env={"RUCT_SHM": shm})
    after_init, extra = map(float, re.findall(r"([\d.]+) MiB$", job.stdout, re.M))
    assert after_init <= 10
    assert extra <= 8


def test_all_ranks_use_ucx_if_one_cannot_map_the_arena(ructrun, programs):
    script = '[ "$RUCT_RANK" != 0 ] || ulimit -f 1000; exec "$@"'
    command = ["sh", "-c", script, "sh", programs / "allreduce_property", 1, 20]
    job = ructrun(3, *command, env={"RUCT_STATS": "1"})
    assert job.returncode == 0, job.stderr
    assert job.stderr.count("ulimit -f") == 1
    assert "recursive-doubling" in job.stderr
    assert "shm" not in job.stderr


def test_ranks_with_different_algorithms_are_stopped_at_once(ructrun, programs):
    script = 'RUCT_SHM=$RUCT_RANK exec "$@"'
    job = ructrun(2, "sh", "-c", script, "sh", programs / "side_effects", "ports")
    assert job.returncode != 0
    assert "RUCT_SHM differs from that of rank 0" in job.stderr


def test_ucx_logs_on_stderr_unless_the_user_names_a_file(ructrun, programs, tmp_path):
    command = (2, programs / "side_effects", "ports")
    env = {"RUCT_SHM": "0", "UCX_TLS": "self,sysv,no_such_transport"}
    job = ructrun(*command, env=env)
    assert "no_such_transport" in job.stderr
    assert "UCX" not in job.stdout

    job = ructrun(*command, env=env | {"UCX_LOG_FILE": str(tmp_path / "%p.log")})
    assert "no_such_transport" not in job.stdout + job.stderr
    assert any("no_such_transport" in log.read_text() for log in tmp_path.glob("*.log"))
