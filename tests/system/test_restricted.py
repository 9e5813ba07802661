"""Jobs under resource limits, jobs beside other users, and what a killed start-up leaves."""

import concurrent.futures
import os
import re
import signal
import sys
from pathlib import Path

import pytest
from jobs import PATIENCE, environment, eventually, gone, read_until, started, state, status_fields

RANKS = 3
OWNER, OTHER_USER, GROUP = 61001, 61002, 61000
OVER_UCX = {"RUCT_SHM": "0"}


@pytest.fixture
def job_words(build, programs):
    return [build / "bin/ructrun", "-n", RANKS, programs / "side_effects", "works"]


@pytest.fixture
def confined(run, job_words):
    """Runs the job after a script, in namespaces of its own."""
    unshare = ["unshare", "--mount", "--uts", "--ipc", "--net"]
    trial = run([*unshare, "true"])
    if trial.returncode != 0:
        pytest.skip(f"needs namespaces, and so root: {trial.stderr.strip()}")

    def launch(script, **options):
        words = [*unshare, "sh", "-ec", f'{script}; exec "$@"', "sh", *job_words]
        return run(words, timeout=PATIENCE, **options)

    return launch


@pytest.fixture
def as_user(run, build):
    """All such users have one group, as on many clusters."""

    def words(user):
        return [
            "setpriv",
            f"--reuid={user}",
            f"--regid={GROUP}",
            "--clear-groups",
            "env",
            "-C",
            "/",
        ]

    if run([*words(OWNER), "true"]).returncode != 0:
        pytest.skip("only root can become another user")
    if run([*words(OWNER), "test", "-x", build / "bin/ructrun"]).returncode != 0:
        pytest.skip("other users cannot read the folder that holds this tree")
    return words


def assert_worked(job):
    """A fall back to slower means would show on stderr."""
    assert (job.returncode, job.stdout, job.stderr) == (0, "worked\n" * RANKS, "")


def assert_worked_or_named(job, limit):
    if job.returncode == 0:
        assert job.stdout.count("worked\n") == RANKS
    else:
        assert limit in job.stderr and "crashed" not in job.stderr, job.stdout + job.stderr


TEMPORARY = 'for f in "$TMPDIR" /dev/shm; do mount -t tmpfs -o {} none "$f"; {}; done'


@pytest.mark.parametrize(
    "script",
    [
        "mount -t tmpfs -o size=4k none /dev/shm",
        TEMPORARY.format("ro", "true"),
        TEMPORARY.format("size=4k", 'head -c 4096 /dev/zero >"$f/all"'),
        "hostname nowhere.invalid",
    ],
    ids=["tiny-shm", "read-only-folders", "full-folders", "unknown-host-and-no-network"],
)
@pytest.mark.parametrize("shm", ["1", "0"])
def test_a_job_needs_no_files_and_no_names(confined, tmp_path, script, shm):
    assert_worked(confined(script, env={"RUCT_SHM": shm, "TMPDIR": str(tmp_path)}, cwd=tmp_path))


def test_a_job_leaves_nothing_in_a_temporary_folder_with_a_long_path(run, job_words, tmp_path):
    folder = tmp_path.joinpath(*["x" * 200] * 10)
    folder.mkdir(parents=True)
    assert_worked(run(job_words, env={"TMPDIR": str(folder), "HOME": str(folder)}, cwd=folder))
    assert not list(folder.iterdir())


def test_a_job_runs_under_a_cpu_quota(run, job_words):
    own = Path("/proc/self/cgroup").read_text()
    if found := re.search(r"^\d+:cpu(?:,cpuacct)?:(.*)", own, re.M):
        parent, file, quota = "cpu" + found[1], "cpu.cfs_quota_us", "50000"
    else:
        parent, file, quota = own.strip().rpartition(":/")[2], "cpu.max", "50000 100000"
    group = Path("/sys/fs/cgroup", parent, f"ructmpi-test-{os.getpid()}")
    try:
        try:
            group.mkdir()
            (group / file).write_text(quota)
        except OSError as reason:
            pytest.skip(f"cannot make a cgroup with a quota: {reason}")
        enter = ["sh", "-ec", 'echo $$ >"$0/cgroup.procs"; exec "$@"', group]
        assert_worked(run([*enter, *job_words]))
    finally:
        if group.exists():
            group.rmdir()


@pytest.mark.parametrize("shm", ["1", "0"])
def test_no_rank_reaches_into_another(run, programs, job_words, shm):
    env = {"RUCT_SHM": shm, "ASAN_OPTIONS": "detect_leaks=0"}  # That checker uses ptrace.
    assert_worked(run([programs / "no_ptrace", *job_words], env=env))


def test_an_ordinary_user_can_run_a_job(run, as_user, job_words):
    assert_worked(run([*as_user(OWNER), *job_words]))


def test_several_jobs_run_at_once(run, job_words):
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        for job in pool.map(run, [job_words] * 4):
            assert_worked(job)


@pytest.mark.parametrize(
    ("flag", "values"),
    [("-n", [*range(5, 24), 32]), ("-v", [1024 * mib for mib in [*range(8, 72, 4), 96, 256]])],
)
@pytest.mark.parametrize(("whose", "shm"), [("ructrun", "1"), ("ranks", "1"), ("ranks", "0")])
def test_under_a_low_ulimit_a_job_works_or_names_it(
    run, job_words, sanitizers, flag, values, whose, shm
):
    if sanitizers:
        pytest.skip("a sanitizer has needs of its own")
    at = 0 if whose == "ructrun" else 3
    for value in values:
        limit = ["sh", "-c", f'ulimit {flag} {value}; exec "$@"', "sh"]
        job = run(
            [*job_words[:at], *limit, *job_words[at:]], env={"RUCT_SHM": shm}, timeout=PATIENCE
        )
        if "error while loading shared libraries" not in job.stderr:  # None of our code has run.
            assert_worked_or_named(job, f"ulimit {flag}")
    assert_worked(job)


@pytest.mark.parametrize(
    ("name", "value"),
    [("shmmax", 4096), ("shmmax", 1 << 20), ("shmall", 3000), ("shmmni", 1), ("shmmni", 5)],
)
def test_under_small_system_v_limits_a_job_works_or_names_them(confined, name, value):
    job = confined(f"echo {value} >/proc/sys/kernel/{name}", env=OVER_UCX)
    assert_worked_or_named(job, f"kernel.{name}")


def test_a_job_on_one_host_works_where_no_system_v_segment_can_be_made(confined):
    assert_worked(confined("echo 0 >/proc/sys/kernel/shmmni"))


def test_another_user_cannot_join_even_with_the_token(ructrun, programs, as_user):
    job = ructrun(1, *as_user(OTHER_USER), programs / "steps", "init", "print=joined", "finalize")
    assert job.returncode != 0 and job.stdout == ""
    assert "tracker" in job.stderr


ASK_FOR_ARENA = """
import os, socket, sys
stream = socket.socket(socket.AF_UNIX)
stream.connect("\\0" + sys.argv[1])
print(len(socket.recv_fds(stream, 1, 1)[1]), os.access(sys.argv[2], os.R_OK))
"""


def test_another_user_of_the_same_group_cannot_get_the_arena(run, build, programs, as_user):
    words = [
        build / "bin/ructrun",
        "-n",
        2,
        programs / "signal_in_init",
        1,
        "fetch",
        signal.SIGSTOP.value,
    ]
    with started(*as_user(OWNER), *words) as job:
        pid, name = read_until(job.stdout.fileno(), b"\n").decode().split()
        eventually(lambda: state(pid) == "T")
        supervisor = status_fields(pid)[1]
        [leader] = set(children(supervisor)) - {pid}
        [arena] = [f for f in Path(f"/proc/{leader}/fd").iterdir() if "memfd" in os.readlink(f)]
        for user, answer in [(OTHER_USER, "0 False\n"), (OWNER, "1 True\n")]:
            asked = run([*as_user(user), sys.executable, "-c", ASK_FOR_ARENA, name, arena])
            assert asked.stdout == answer, asked.stderr
        os.kill(int(pid), signal.SIGCONT)
        assert job.communicate(timeout=PATIENCE) == (b"", b"") and job.returncode == 0


def children(parent):
    return [pid for pid in os.listdir("/proc") if pid.isdigit() and status_fields(pid)[1] == parent]


def segments_made_by(pid):
    rows = Path("/proc/sysvipc/shm").read_text().splitlines()
    return [row for row in rows if row.split()[4] == str(pid)]


@pytest.mark.parametrize("victim", ["rank", "ructrun", "supervisor"])
@pytest.mark.parametrize("wrapper", [[], ["sh", "-c", '"$@"; exit $?', "sh"]], ids=["bare", "sh"])
def test_a_kill_while_ucx_makes_a_segment_leaves_none(build, programs, victim, wrapper):
    program = [programs / "signal_in_init", 1, "segment", signal.SIGSTOP.value]
    env = environment() | OVER_UCX
    with started(build / "bin/ructrun", "-n", 2, *wrapper, *program, env=env) as job:
        rank = int(read_until(job.stdout.fileno(), b"\n").split()[0])
        [supervisor] = map(int, children(str(job.pid)))
        assert segments_made_by(rank)
        os.kill(
            {"rank": rank, "ructrun": job.pid, "supervisor": supervisor}[victim], signal.SIGKILL
        )
        eventually(lambda: gone([rank, supervisor, job.pid]))
        assert not segments_made_by(rank)


@pytest.mark.parametrize(("rank", "place"), [(0, "serve"), (1, "fetch")])
def test_a_death_while_the_arena_is_handed_out_gives_one_message(ructrun, programs, rank, place):
    job = ructrun(4, programs / "signal_in_init", rank, place, signal.SIGKILL.value)
    assert job.returncode == 137
    assert re.fullmatch(f"ructrun: rank {rank} on .* was killed .*\n", job.stderr)
