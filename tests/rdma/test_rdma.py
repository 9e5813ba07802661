"""Jobs over the kernel's verbs, on the emulated machine. tests/rdma/run starts these.

Unless a test says otherwise, UCX has TCP too and chooses by itself.
"""

import re

import pytest
import run as compat
from foreign import conda
from machine import Machine, Unavailable

UCXES = ["debian", "conda"]
PACKET = 1024  # Soft-RoCE's MTU here.


def cases(names, **short):
    """Each name with each UCX. The pairs that `short` does not list are for --long."""
    return [
        pytest.param(ucx, name, marks=[] if name in short.get(ucx, []) else [pytest.mark.long])
        for ucx in UCXES
        for name in names
    ]


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    try:
        with Machine(tmp_path_factory.mktemp("shared")) as booted:
            yield booted
    except Unavailable as reason:
        pytest.skip(str(reason))


@pytest.fixture
def ucx():
    return "debian"


@pytest.fixture
def job(machine, build, ucx):
    """job("n1,n2", program, ..., before="a shell command", VARIABLE=value)"""

    def launch(hosts, *command, before=":", after=":", **variables):
        variables["RUCT_STALL_SECONDS"] = 200  # Emulation is slow.
        if ucx == "conda":
            variables["LD_LIBRARY_PATH"] = folder = conda("mpich5") / "lib"
            assert (folder / "libucp.so.0").exists()  # Or Debian's would be tested twice.
        launcher = [build / "bin/ructrun", "--rsh", "test-host", "--host", hosts]
        for name, value in variables.items():
            launcher += ["-x", f"{name}={value}"]
        script = f'{before} && "$@"; status=$?; {after}; exit $status'
        return machine.run("sh", "-c", script, "sh", *launcher, *command)

    return launch


def assert_quiet_success(done):
    assert (done.returncode, done.stderr) == (0, ""), done.stdout + done.stderr


def assert_over_rdma(done, least_bytes=10 * PACKET):
    assert done.rdma_packets >= least_bytes // PACKET, done
    # The launcher has TCP to itself, for start-up and then for the ranks' status.
    assert done.tcp_bytes < 150_000 + 25_000 * done.seconds, done


def assert_over_tcp(done):
    """For `side_effects works`, which moves 2 MiB."""
    assert done.stdout == "worked\n" * 2
    assert done.rdma_packets == 0 and done.tcp_bytes > 2 << 20, done


def with_lock_limit(soft, hard):
    """Root is exempt, by a capability."""
    return ["setpriv", "--bounding-set=-ipc_lock", "prlimit", f"--memlock={soft}:{hard}"]


@pytest.fixture(scope="module")
def suite(build):
    if not compat.peer_is_installed():
        pytest.skip("Debian's Open MPI is not installed")
    return compat.Suite(build, compat.HERE.parent / ".pytest_cache/compat-peer")


CORE = ["collectives", "point_to_point", "windows"]
SUITE = {source.stem: source for source in compat.programs()}


@pytest.mark.parametrize(("ucx", "name"), cases(SUITE, debian=CORE[:2], conda=CORE[1:]))
def test_a_program_of_the_suite_behaves_as_under_open_mpi(job, machine, suite, name):
    source = SUITE[name]
    done = job(
        "n1:2,n2:1",
        suite.our_program(source),
        before=": >/run/log",
        after="cp /run/log log",
        COMPAT_LOG="/run/log",
    )
    suite.compare_across_hosts(source, compat.outcome_of(done, machine.folder / "log"), 3)
    assert_over_rdma(done, PACKET if name in CORE else 0)  # Some send nothing between hosts.


RANDOM = {
    "message_property": [1, 2],
    "allreduce_property": [1, 10],
    "window_property": [1, 3],
    "random_collectives": [1, 10],
}


@pytest.mark.parametrize(
    ("ucx", "name"),
    cases(RANDOM, debian=["message_property", "window_property"], conda=["allreduce_property"]),
)
def test_random_calls_with_long_messages_give_the_right_results(job, programs, name):
    done = job("n1,n2", programs / name, *RANDOM[name])
    assert_quiet_success(done)
    assert_over_rdma(done)


@pytest.mark.long
@pytest.mark.parametrize("ucx", UCXES)
def test_the_same_over_datagrams_as_in_a_large_job(job, programs):
    done = job("n1,n2,n3", programs / "message_property", 2, 2, UCX_TLS="ud_verbs,self")
    assert_quiet_success(done)
    assert_over_rdma(done)


@pytest.mark.parametrize("ucx", UCXES)
def test_buffers_may_be_mapped_again_forked_or_read_only(job, programs):
    """The soft limit on locked memory is far too low, and is raised."""
    names = ["mapped_again", "freed", "forked", "read_only"]
    limit = with_lock_limit(65536, "unlimited")
    done = job("n1,n2", *limit, programs / "registered_memory", *names)
    assert_quiet_success(done)
    assert done.stdout.split() == names
    assert_over_rdma(done, 7 << 20)


def assert_worked_or_failed_with(done, name, cause):
    """UCX 1.13 turns to copies where newer ones give up."""
    if done.returncode == 0:
        assert (done.stdout, done.stderr) == (f"{name}\n", "")
    else:
        assert re.fullmatch(f"ructrun: rank . on n.: .*{cause}.*\n", done.stderr), done.stderr


@pytest.mark.parametrize(("ucx", "name"), cases(["unregistrable"], conda=["unregistrable"]))
def test_pages_that_the_device_refuses_do_not_hang_the_job(job, programs, name):
    done = job("n1,n2", programs / "registered_memory", name)
    assert_worked_or_failed_with(done, name, "cannot use the pages .* UCX_TLS=tcp")


@pytest.mark.parametrize(("ucx", "kib"), cases([64, 8192], debian=[8192], conda=[64]))
def test_a_low_limit_on_locked_memory_is_named(job, programs, kib):
    limit = with_lock_limit(kib << 10, kib << 10)
    done = job("n1,n2", *limit, programs / "side_effects", "works")
    line = (
        rf"ructrun: rank . on n.: UCX has run into a limit: .* {kib} kbytes\); raise ulimit -l .*\n"
    )
    assert done.returncode == 1 and re.fullmatch(line, done.stderr), done.stderr


@pytest.mark.long
@pytest.mark.parametrize("ucx", UCXES)
def test_the_same_if_only_a_long_message_exceeds_it(job, programs):
    limit = with_lock_limit(90 << 20, 90 << 20)
    done = job("n1,n2", *limit, programs / "registered_memory", "huge")
    assert_worked_or_failed_with(done, "huge", "raise ulimit -l")


@pytest.mark.long
@pytest.mark.parametrize("ucx", UCXES)
def test_tcp_needs_no_locked_memory(job, programs):
    limit = with_lock_limit(65536, 65536)
    done = job("n1,n2", *limit, programs / "side_effects", "works", UCX_TLS="tcp")
    assert_quiet_success(done)
    assert_over_tcp(done)


@pytest.mark.parametrize(("ucx", "name"), cases(["long-sums"], debian=["long-sums"]))
def test_a_death_ends_the_job_and_is_blamed(job, programs, name):
    done = job("n1,n2,n3", programs / "grace", name)
    assert done.returncode == 128 + 9
    assert re.fullmatch("ructrun: rank 2 on n3 was killed by signal 9 .*\n", done.stderr), done


DEATHS = ["pending-requests", "long-sums", "later-messages", "pending-calls", "regroup"]


@pytest.mark.parametrize(("ucx", "name"), cases(DEATHS, debian=DEATHS[:1], conda=DEATHS[1:2]))
def test_survivors_of_a_death_get_errors_and_finish(job, programs, name):
    done = job("n1:2,n2:2", "--grace", 250, programs / "grace", name)
    assert (done.returncode, done.stdout) == (128 + 9, "saved\n" * 3), done.stderr
    assert re.fullmatch("ructrun: rank 3 on n2 was killed by signal 9 .*\n", done.stderr)
    assert done.rdma_packets > 1000


@pytest.mark.long
@pytest.mark.parametrize("ucx", UCXES)
def test_the_same_if_the_dead_ranks_host_has_only_tcp(job, programs):
    done = job("n1:2,tcp2:2", "--grace", 250, programs / "grace", "pending-requests")
    assert (done.returncode, done.stdout) == (128 + 9, "saved\n" * 3), done.stderr


# The FIFOs order the steps. A command on the machine sees only its own processes.
HOLD_LAUNCHER = """cd /run; rm -f hold held held.too; mkfifo hold held held.too
    (cat hold; all=$(pgrep ^ruct); kill -STOP $all; : >held
     until ps -C steps -o stat= -o nlwp= | grep -q '^Z.* 1$'; do sleep 0.3; done
     : >held.too; sleep 8; kill -CONT $all) & :"""


@pytest.mark.long
@pytest.mark.parametrize("ucx", UCXES)
def test_the_same_if_the_device_gives_up_before_the_launcher_has_told(job, programs):
    """The launcher is stopped while rank 0 sends to the dead rank, and runs out of retries."""
    steps = ["init", "return", "barrier", "barrier", "1:system=: >/run/hold; cat /run/held"]
    steps += ["1:raise=9", "system=cat /run/held.too", "milliseconds=1000", "lost", "finalize"]
    count = "cat /sys/class/infiniband/rxe0/ports/1/hw_counters/retry_exceeded_err"
    done = job(
        "n1,n2",
        *["--grace", 250, programs / "steps", *steps, "print=saved"],
        before=f"{count}; {HOLD_LAUNCHER}",
        after=count,
        UCX_RC_TIMEOUT="100ms",
        UCX_RC_RETRY_COUNT=3,  # Soft-RoCE takes the usual 7 for no limit.
    )
    counts = re.fullmatch(r"(\d+)\nsaved\n(\d+)\n", done.stdout)
    assert done.returncode == 128 + 9 and counts and int(counts[2]) > int(counts[1]), done


@pytest.mark.parametrize(("ucx", "work"), cases(["stencil", "allreduce", "window"]))
def test_survivors_shrink_and_go_on(job, programs, work):
    done = job("n1:2,n2:2", "--with-ft", "ulfm", programs / "survival", work, "shrink", 1)
    assert re.fullmatch(r"(ructrun: ranks? .* killed by signal 9 .*\n)+", done.stderr), done
    assert done.returncode == 0 and re.fullmatch(r"(survived \d of \d\n)+", done.stdout), done
    assert done.rdma_packets > 0


WORKS = ["works"]


@pytest.mark.parametrize(("ucx", "name"), cases(WORKS, debian=WORKS))
def test_a_host_that_cannot_open_its_device_talks_quietly_over_tcp(job, programs, name):
    """The other host has RDMA, and both must cut TCP's stream alike."""
    done = job("n1,tcp2", programs / "side_effects", name)
    assert_quiet_success(done)
    assert_over_tcp(done)


@pytest.mark.parametrize(("ucx", "name"), cases(WORKS, debian=WORKS))
def test_a_port_that_ucx_conf_leaves_out_stays_out(job, machine, programs, name):
    (machine.folder / "site").mkdir(exist_ok=True)
    (machine.folder / "site/ucx.conf").write_text("UCX_NET_DEVICES=dummy0\n")
    done = job("n1,n2", programs / "side_effects", name, UCX_CONFIG_DIR=machine.folder / "site")
    assert_quiet_success(done)
    assert_over_tcp(done)


@pytest.mark.parametrize(("ucx", "name"), cases(WORKS, debian=WORKS))
def test_a_port_that_ucx_cannot_use_gets_one_warning(job, programs, name):
    done = job("n1,n2", programs / "side_effects", name, UCX_MODULES="none")
    assert re.fullmatch("ructmpi: a host has an active RDMA port that UCX cannot .*\n", done.stderr)
    assert_over_tcp(done)


# A second card appears in /sys, for one job. UCX cannot open it.
ADD_EFA = """class=/sys/class/infiniband; real=$(readlink -f $class/rxe0)
    busybox mount -t tmpfs class $class && ln -s $real $class && cd $class
    mkdir -p efa_0/device efa_0/ports/1 && echo DRIVER=efa >efa_0/device/uevent
    echo '4: ACTIVE' >efa_0/ports/1/state && cd /run"""


@pytest.mark.parametrize(("ucx", "name"), cases(WORKS, conda=WORKS))
def test_beside_efa_no_events_are_asked_for(job, programs, name):
    done = job("n1,n2", programs / "side_effects", name, before=ADD_EFA, UCX_LOG_LEVEL="debug")
    assert done.stdout == "worked\n" * 2 and "UCX  WARN" not in done.stderr
    features = re.findall(r"created ucp context .* features (\w+)", done.stderr)
    assert features == ["0x41"] * 2  # TAG and AM, without WAKEUP.
    assert done.rdma_packets > 2000
