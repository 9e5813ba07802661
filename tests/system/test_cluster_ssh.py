"""ructrun across hosts, over a real ssh: what the ranks get, and what the user gets back."""

import json
import os
import random
import shutil
import subprocess
import sys

import pytest
import run as compat
from test_launcher_streams import WRITE_LINES


@pytest.fixture
def across(run, build, cluster):
    """across("n1:2,n2", program, ...) runs ructrun on head."""

    def launch(hosts, *words, cwd=None, **options):
        command = [build / "bin/ructrun", "--host", hosts, *words]
        return run(cluster.on("head", *command, cwd=cwd), **options)

    return launch


def lines(job):
    assert (job.returncode, job.stderr) == (0, "")
    return sorted(job.stdout.splitlines())


def script(path, text):
    path.write_text("#!/bin/sh\n" + text)
    path.chmod(0o755)
    return path


def test_ranks_fill_the_slots_and_know_their_place_on_their_host(across):
    show = "echo $PMI_RANK/$PMI_SIZE $(hostname) $MPI_LOCALRANKID/$OMPI_COMM_WORLD_LOCAL_SIZE"
    job = across("n1:2,localhost,n3", "sh", "-c", show)
    assert lines(job) == ["0/4 n1 0/2", "1/4 n1 1/2", "2/4 head 0/1", "3/4 n3 0/1"]


def test_names_that_differ_only_after_a_dot_are_two_hosts(run, build, cluster):
    """Even on a host that is called "w", and is the first of them."""
    job = 'hostname w; exec "$0" -H w.1.test,w.2.test hostname'
    command = ["unshare", "--uts", "sh", "-c", job, build / "bin/ructrun"]
    assert lines(run(cluster.on("n1", *command))) == ["n2", "w"]


@pytest.mark.parametrize("name", ["allreduce", "point_to_point"])
def test_mpi_programs_give_what_they_give_on_one_host(across, ructrun, build, name):
    program = compat.Suite(build).our_program(compat.HERE / f"programs/{name}.c")
    job = across("n1:2,head,n2", "--map-by", "node", program)
    assert lines(job) == lines(ructrun(4, program))


@pytest.mark.parametrize("features", [["docker0"], ["ipv6", "docker0"]])
def test_the_network_that_joins_the_hosts_is_found(run, build, programs, make_cluster, features):
    steps = [programs / "steps", "init", "barrier", "hello", "finalize"]
    command = [build / "bin/ructrun", "--host", "head,n1,n2", *steps]
    assert lines(run(make_cluster(2, *features).on("head", *command))) == [
        f"{rank} of 3" for rank in range(3)
    ]


def test_arguments_variables_folder_and_umask_arrive_byte_for_byte(across, tmp_path):
    odd = ["a b", "", "$(x) `y` ; '\"\\", "-n", "ü\n\r", os.fsdecode(b"\xff"), *["x" * 100_000] * 3]
    folder = tmp_path / "it's $(here)"
    folder.mkdir()
    show = "import json, os, sys; e = os.environ; "
    show += "print(json.dumps([sys.argv[1:], e['OMP_A'], e['B'], os.getcwd(), os.umask(0)]))"
    words = ["-x", f"B={odd[2]}", sys.executable, "-S", "-c", show, *odd]
    job = across("n1,n2", *words, env={"OMP_A": odd[4]}, cwd=folder, umask=0o27)
    assert [json.loads(line) for line in lines(job)] == [
        [odd, odd[4], odd[2], str(folder), 0o27]
    ] * 2


@pytest.mark.parametrize(
    "flags, expected",
    [
        ("", "CUDA_A NCCL_A OMP_A"),
        ("-x MY_A -x CUDA_VISIBLE_DEVICES", "CUDA_A CUDA_VISIBLE_DEVICES MY_A NCCL_A OMP_A"),
        ("--include-env MY_*,CUDA_* --exclude-env *_B,NCCL_*", "CUDA_A MY_A OMP_A"),
    ],
)
def test_variables_are_forwarded_by_pattern(across, flags, expected):
    names = ["CUDA_A", "CUDA_VISIBLE_DEVICES", "MY_A", "MY_B", "NCCL_A", "OMP_A"]
    job = across("n1", *flags.split(), "env", env=dict.fromkeys(names, "mark"))
    assert [line[:-5] for line in lines(job) if line.endswith("=mark")] == expected.split()


def test_the_remote_command_names_only_the_agent_by_its_full_path(run, build, cluster, tmp_path):
    tree = tmp_path / "it's $(moved)/bin"
    tree.mkdir(parents=True)
    shutil.copy(build / "bin/ructrun", tree)
    shell = script(tmp_path / "rsh", f'printf "%s\\n" "$@" >{tmp_path}/words; exec ssh "$@"')
    command = [tree / "ructrun", "--rsh", f"{shell} -o 'User root'", "-H", "n1", "echo", "hi"]
    assert lines(run(cluster.on("head", *command))) == ["hi"]
    quoted = str(tree).replace("'", "'\\''")
    words = ["-o", "User root", "n1", f"exec '{quoted}/ructrun' --agent"]
    assert (tmp_path / "words").read_text().splitlines() == words


def test_rank_0_gets_stdin_and_gives_stdout_byte_for_byte(across):
    data = random.Random(1).randbytes(3_000_000)
    job = across("n1:2,n2", "cat", input=data, text=False)
    assert job.returncode == 0 and job.stdout == data


@pytest.mark.parametrize("source", ['cat "$1" |', 'exec <"$1";'])
def test_what_rank_0_does_not_read_stays_unread(run, build, cluster, tmp_path, source):
    (tmp_path / "list").write_text("a\nb\nc\nd\n")
    take_one = "sh -c 'read -r word; echo rank $word'"
    loop = f'{source} while read -r word; do echo loop $word; "$0" -H n1 {take_one}; done'
    job = run(cluster.on("head", "sh", "-c", loop, build / "bin/ructrun", tmp_path / "list"))
    assert job.stdout == "loop a\nrank b\nloop c\nrank d\n"


@pytest.mark.parametrize("length, count", [(5000, 100), (3_000_000, 2)])
def test_lines_of_any_length_arrive_whole(across, length, count):
    job = across("n1:2,n2:2", sys.executable, "-S", "-c", WRITE_LINES, length, count)
    assert job.returncode == 0
    for text in (job.stdout, job.stderr):
        seen = sorted((len(line), line[0], line.count(line[0])) for line in text.splitlines())
        assert seen == [(length, rank, length) for rank in "0123" for _ in range(count // 2)]


def test_output_is_tagged_or_filed_by_rank_in_the_job(across, tmp_path):
    both = ["sh", "-c", "echo a; echo b >&2"]
    job = across("n1,n2", "--tag-output", *both, stderr=subprocess.STDOUT)
    assert sorted(job.stdout.splitlines()) == ["[0] a", "[0] b", "[1] a", "[1] b"]
    assert lines(across("n1,n2", "--output-filename", tmp_path, *both)) == []
    assert (tmp_path / "rank.1/stderr").read_text() == "b\n"


@pytest.mark.parametrize(
    "host, words, status, message",
    [
        ("nowhere", ["true"], 1, "cannot start an agent on nowhere: ssh: Could not resolve"),
        ("n2", ["--rsh", "ssh -p 9", "true"], 1, "port 9: Connection refused"),
        ("n2", ["--rsh", "no-such-shell", "true"], 1, "cannot run no-such-shell: No such file"),
        ("n2", ["--rsh", "ssh -o 'User root", "true"], 2, "a quote is not closed"),
        ("n2", ["true", ":", "./missing"], 127, "on n2: cannot run ./missing: No such file"),
        ("n2", ["--gpus-per-rank", "64", "true"], 2, "would need 64 GPUs"),
    ],
)
def test_a_job_that_cannot_start_says_where_and_why(across, host, words, status, message):
    job = across(f"n1,{host}", *words)
    [said] = job.stderr.splitlines()
    assert job.returncode == status and message in said


def test_a_shell_that_never_answers_is_named_after_the_time_out(across, tmp_path):
    shell = script(tmp_path / "rsh", "echo please wait; exec sleep 60")
    job = across("n1", "--rsh", shell, "true", env={"RUCT_START_TIMEOUT": "1"})
    assert job.returncode == 1
    assert "on n1: none called back within RUCT_START_TIMEOUT: please wait\n" in job.stderr


def test_an_interface_that_reaches_nobody_is_an_error(across):
    job = across("n1", "true", env={"RUCT_IFACE": "lo"})
    assert job.returncode == 1
    assert "on n1: the tracker is unreachable (127.0.0.1:" in job.stderr


def test_each_host_reports_and_uses_its_own_hardware(across, tmp_path):
    machine = 'HWLOC_SYNTHETIC=\\"package:${1#n} core:2 pu:1\\"'
    shell = script(tmp_path / "rsh", f'exec ssh "$1" "export {machine}; $2"')
    job = across("n1,n2", "--rsh", shell, "--map-by", "ppr:1:socket", "--dry-run", "app")
    assert [line.split() for line in job.stdout.splitlines() if line.islower()] == [
        ["n1", "1", "2", "0", "-"],
        ["n2", "2", "4", "0", "-"],
        ["0", "n1", "0-1", "-", "-", "app"],
        ["1", "n2", "0-1", "-", "-", "app"],
        ["2", "n2", "2-3", "-", "-", "app"],
    ]


def test_a_ranks_own_child_and_its_bad_registrations_are_told_apart_through_the_relay(
    across, programs
):
    steps = programs / "steps"
    child = f"1:system='{steps}' init hello finalize"
    assert lines(across("n1,n2", steps, "init", child, "barrier", "finalize")) == ["0 of 1"]
    job = across("n1,n2", steps, "init", ":", "env", "RUCT_RANK=0", steps, "init")
    assert job.returncode != 0 and "rank 0 registered twice" in job.stderr
