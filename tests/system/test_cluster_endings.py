"""How a job on several hosts ends: failures, signals, lost agents, cut networks, and leftovers."""

import contextlib
import signal

import pytest
from jobs import PATIENCE, eventually, read_pids, read_until, started
from test_launcher_endings import FAMILY


@contextlib.contextmanager
def running(cluster, build, hosts, *command):
    """Gives the job and ructrun's process id within the cluster."""
    words = ["sh", "-c", 'echo $$; exec "$@"', "sh", build / "bin/ructrun", "-H", hosts, *command]
    with started(*cluster.on("head", *words)) as job:
        yield job, read_pids(job, 1)[0]


def kill(cluster, name, *pids):
    cluster.shell("head", f"kill -s {name} {' '.join(map(str, pids))}")


def processes(cluster):
    """By process id: parent, state and name."""
    rows = [
        line.split() for line in cluster.shell("head", "ps -eo pid=,ppid=,s=,comm=").splitlines()
    ]
    return {int(pid): (int(parent), state, name) for pid, parent, state, name in rows}


def gone(cluster, pids):
    alive = {pid: row[2] for pid, row in processes(cluster).items() if row[1] != "Z"}
    return not alive.keys() & pids and not {"ructrun", "ruct-keeper", "ssh"} & set(alive.values())


@pytest.mark.parametrize(
    "steps, status, cause",
    [
        ("init barrier 2:raise=9", 137, " was killed by signal 9 (SIGKILL)"),
        ("init barrier 2:exit=0", 1, " exited without calling MPI_Finalize"),
        ("2:exit=0 init", 1, " exited without calling MPI_Init"),
        ("init barrier 2:abort=7", 7, ": "),
    ],
)
def test_the_first_failure_gives_one_message_and_its_status(
    run, build, programs, cluster, steps, status, cause
):
    command = [build / "bin/ructrun", "-H", "head,n1,n2:2", programs / "steps", *steps.split()]
    job = run(cluster.on("head", *command, "barrier", "finalize"))
    [message] = job.stderr.splitlines()
    assert job.returncode == status and message.startswith(f"ructrun: rank 2 on n2{cause}")


@pytest.mark.parametrize("then, status", [("exit $?", 5), ("sleep 60", 1)])
def test_a_wrappers_status_counts_unless_it_lingers(run, build, programs, cluster, then, status):
    wrapper = ["sh", "-c", f'"$0" init barrier 1:exit=5 barrier; {then}', programs / "steps"]
    job = run(cluster.on("head", build / "bin/ructrun", "-H", "n1,n2", *wrapper), timeout=PATIENCE)
    assert job.returncode == status and "ructrun: rank 1 on n2 exited" in job.stderr


def test_a_signal_reaches_every_rank_and_sigterm_blames_none(build, cluster):
    script = "trap 'echo got' USR1; echo up; while :; do (sleep 0.02) 2>&-; done 2>&-"
    with running(cluster, build, "n1:2,head", "sh", "-c", script) as (job, ructrun):
        read_until(job.stdout.fileno(), b"up\n", 3)
        kill(cluster, "USR1", ructrun)
        read_until(job.stdout.fileno(), b"got\n", 3)
        kill(cluster, "TERM", ructrun)
        said = job.communicate(timeout=PATIENCE)
        assert said == (b"", b"ructrun: the job was ended by signal 15 (SIGTERM)\n")
        assert job.returncode == 128 + signal.SIGTERM


def test_a_failure_ends_the_job_even_while_nobody_reads_its_output(build, cluster):
    words = ["sh", "-c", "read -r line; exit 3", ":", "sh", "-c", "echo $$; exec yes"]
    with running(cluster, build, "n1,n2", *words) as (job, ructrun):
        [talker] = read_pids(job, 1)
        job.stdin.close()
        read_until(job.stderr.fileno(), b"rank 0 on n1 exited with status 3\n")
        assert talker not in processes(cluster)
        kill(cluster, "TERM", ructrun)
        assert job.wait(PATIENCE) == 3


@pytest.mark.parametrize(
    "victim", ["nobody", "ructrun", "its supervisor", "both", "agent", "agent's supervisor"]
)
def test_nothing_outlives_the_job_on_any_host(build, cluster, victim):
    second = ["sh", "-c", "echo $PPID >&2;" + FAMILY]
    with running(cluster, build, "head,n1", "sh", "-c", FAMILY, ":", *second) as (job, ructrun):
        family = read_pids(job, 6)
        agents_supervisor = int(read_until(job.stderr.fileno(), b"\n"))
        table = processes(cluster)
        [supervisor] = [pid for pid, row in table.items() if row[0] == ructrun]
        victims = {
            "ructrun": [ructrun],
            "its supervisor": [supervisor],
            "both": [supervisor, ructrun],
            "agent": [table[agents_supervisor][0]],
            "agent's supervisor": [agents_supervisor],
        }
        if victim == "both":
            kill(cluster, "STOP", ructrun)  # Or it may be gone before its turn.
        if victim in victims:
            kill(cluster, "KILL", *victims[victim])
        else:
            job.stdin.write(b"3\n")
        # nsenter stops when its child does.
        eventually(lambda: job.send_signal(signal.SIGCONT) or job.poll() is not None)
        eventually(lambda: gone(cluster, family))
        if "agent" in victim:
            assert job.stderr.read().startswith(b"ructrun: lost the agent on n1: ")


def test_a_cut_network_ends_both_sides_but_a_suspended_job_lives_on(build, programs, make_cluster):
    """In one test, so that the wait for the heartbeats is spent once.

    Nothing passes to or from n3. What n4 sends still arrives, so its agent's ructrun, which is held
    back to make it the later of the two to give up, hears how the agent drops its ranks.
    """
    cluster = make_cluster(4)
    waiting = ["sh", "-c", "echo $$; read -r line; true"]
    steps = [programs / "steps", "init", "system=echo $PPID", "milliseconds=60000"]
    with running(cluster, build, "n1", *waiting) as (suspended, _):
        read_pids(suspended, 1)
        ours = [pid for pid, row in processes(cluster).items() if row[2].startswith("ruct")]
        kill(cluster, "STOP", *ours)
        with (
            running(cluster, build, "n2,n3", *steps) as (cut, _),
            running(cluster, build, "n2,n4", *steps) as (half_cut, ructrun),
        ):
            ranks = read_pids(cut, 2) + read_pids(half_cut, 2)
            [supervisor] = [pid for pid, row in processes(cluster).items() if row[0] == ructrun]
            cluster.shell(
                "head",
                f"""ip link set to-n3 down
                ip neighbour replace 10.77.0.4 lladdr 02:00:00:00:00:01 nud permanent dev eth0
                kill -s STOP {supervisor}; sleep 4; kill -s CONT {supervisor}""",
            )
            assert cut.wait(2 * PATIENCE) == half_cut.wait(2 * PATIENCE) == 1
            assert cut.stderr.read().startswith(
                b"ructrun: lost the agent on n3: it has been silent"
            )
            assert half_cut.stderr.read().startswith(b"ructrun: lost the agent on n4: ")
            eventually(lambda: not processes(cluster).keys() & ranks)
        kill(cluster, "CONT", *ours)
        suspended.send_signal(signal.SIGCONT)  # nsenter has stopped with its child.
        assert suspended.communicate(b"\n", PATIENCE) == (b"", b"")
        assert suspended.returncode == 0
