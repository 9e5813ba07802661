"""Starting a job: the command line, the ranks' surroundings, and their CPUs."""

import os
import shlex
import shutil
import socket
import sys

import pytest

HOST = socket.gethostname()
CPUS = sorted(os.sched_getaffinity(0))
SHOW_CPUS = "import os; print(*os.sched_getaffinity(0))"


def lines(job):
    assert (job.returncode, job.stderr) == (0, "")
    return sorted(job.stdout.splitlines())


@pytest.mark.parametrize("name", ["ructrun", "mpiexec", "mpirun"])
def test_every_name_has_help_and_version_and_runs_a_job(run, build, name):
    command = build / "bin" / name
    assert run([command, "--help"]).stdout.startswith("Usage: ructrun")
    assert run([command, "--version"]).stdout.startswith("ructrun (ructmpi) ")
    assert lines(run([command, "-np", "2", "echo", "hi"])) == ["hi", "hi"]


def test_an_unknown_flag_is_an_error_with_a_suggestion(ructrun):
    job = ructrun(2, "--tag-ouput", "true")
    assert job.returncode == 2
    assert job.stderr == "ructrun: unknown option --tag-ouput; did you mean --tag-output?\n"


def test_64_ranks_need_no_flag(ructrun, programs):
    job = ructrun(64, programs / "steps", "init", "barrier", "hello", "finalize")
    assert lines(job) == sorted(f"{rank} of 64" for rank in range(64))


def test_scripts_find_the_rank_variables_of_other_launchers(ructrun):
    ranks = "$OMPI_COMM_WORLD_RANK $OMPI_COMM_WORLD_LOCAL_RANK $PMI_RANK $MPI_LOCALRANKID"
    sizes = "$OMPI_COMM_WORLD_SIZE $OMPI_COMM_WORLD_LOCAL_SIZE $PMI_SIZE"
    job = ructrun(2, "sh", "-c", f"echo {ranks} {sizes}", env={"PMI_RANK": "9"})
    assert lines(job) == ["0 0 0 0 2 2 2", "1 1 1 1 2 2 2"]


def test_arguments_arrive_byte_for_byte(ructrun):
    words = ["a b", "", "$(x)", "-n", "'\"", "ü"]
    assert ructrun(1, "printf", "<%s>", *words).stdout == "".join(f"<{w}>" for w in words)


def test_programs_after_a_colon_have_their_own_variables_and_folder(ructrun, tmp_path):
    show = ["sh", "-c", 'echo "$PMI_RANK $RUCT_APPNUM $A $B $(pwd -P)"']
    second = ["-n", "1", "-env", "A", "own", "-wdir", tmp_path, *show]
    job = ructrun(2, "-x", "A=all", "-genv", "B", "b=c", *show, ":", *second, cwd="/")
    assert lines(job) == ["0 0 all b=c /", "1 0 all b=c /", f"2 1 own b=c {tmp_path}"]


def test_programs_after_a_colon_are_one_job(ructrun, programs):
    program = [programs / "steps", "init", "hello", "finalize"]
    assert lines(ructrun(1, *program, ":", "-n", "2", *program)) == ["0 of 3", "1 of 3", "2 of 3"]


def test_ranks_inherit_limits_signals_and_descriptors_unchanged(run, build):
    show = "sh -c 'ulimit -Sn; ls /proc/self/fd; env | grep -c HWLOC; true'"
    masks = "grep -E 'Sig(Blk|Ign)' /proc/self/status"
    # Ranks always ignore SIGQUIT, which asks ructrun for a report.
    prepare = "ulimit -Sn 200; trap '' HUP QUIT; exec 7</dev/null"
    for command in (show, masks):
        alone, launched = (
            run(["bash", "-c", f"{prepare}; {launcher} {command}"]).stdout
            for launcher in ("", shlex.quote(str(build / "bin/ructrun")) + " -n 1")
        )
        assert alone and launched == alone


def test_a_program_in_the_working_folder_needs_no_path(ructrun, tmp_path):
    (tmp_path / "my-app").write_text("echo found\n")
    (tmp_path / "my-app").chmod(0o755)
    assert lines(ructrun(1, "my-app", cwd=tmp_path)) == ["found"]


@pytest.mark.parametrize(
    "text, mode, status, cause",
    [
        (None, 0, 127, "No such file"),
        ("#!/bin/sh\n", 0o644, 126, "Permission denied"),
        ("#!/bin/sh\r\n", 0o755, 127, "CRLF"),
    ],
)
def test_a_program_that_cannot_run_is_reported_once(ructrun, tmp_path, text, mode, status, cause):
    program = tmp_path / "app"
    if text is not None:
        program.write_bytes(text.encode())
        program.chmod(mode)
    job = ructrun(8, program)
    assert job.returncode == status
    [message] = job.stderr.splitlines()
    assert message.startswith(f"ructrun: cannot run {program}: ") and cause in message


def test_a_moved_tree_offers_its_own_libraries_after_the_users(run, build, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "lib").mkdir()
    shutil.copy(build / "bin/ructrun", tmp_path / "bin")
    (tmp_path / "link").symlink_to("bin/ructrun")
    for own, expected in (("", f"{tmp_path}/lib"), ("/own", f"/own:{tmp_path}/lib")):
        command = [tmp_path / "link", "-n", "1", "printenv", "LD_LIBRARY_PATH"]
        assert lines(run(command, env={"LD_LIBRARY_PATH": own})) == [expected]


def test_a_low_soft_limit_on_files_is_no_obstacle(run, build):
    script = 'ulimit -Sn 24; exec "$0" -n 40 echo x'
    assert len(lines(run(["sh", "-c", script, build / "bin/ructrun"]))) == 40


@pytest.mark.parametrize("limit", [8, 12, 16, 24, 28, 30, 32, 40])
def test_under_a_hard_limit_on_files_a_job_works_or_names_it(run, build, programs, limit):
    script = f'ulimit -n {limit}; exec "$0" -n 8 sh -c \'"$0" init finalize; exit $?\' "$1"'
    job = run(["sh", "-c", script, build / "bin/ructrun", programs / "steps"], timeout=20)
    assert job.returncode == 0 or "ulimit -n" in job.stderr


def test_ranks_divide_the_cpus_that_ructrun_was_given(run, build):
    for given in (CPUS, CPUS[-1:]):
        for ranks in sorted({1, min(2, len(given)), len(given) + 1}):
            job = run(
                [build / "bin/ructrun", "-n", ranks, sys.executable, "-c", SHOW_CPUS],
                preexec_fn=lambda cpus=given: os.sched_setaffinity(0, cpus),
            )
            used = sorted(int(cpu) for line in lines(job) for cpu in line.split())
            assert used == (given if ranks <= len(given) else sorted(given * ranks))


def test_bind_to_none_leaves_every_rank_every_cpu(ructrun):
    job = ructrun(2, "--bind-to", "none", sys.executable, "-c", SHOW_CPUS)
    assert [sorted(map(int, line.split())) for line in lines(job)] == [CPUS, CPUS]


def test_bindings_are_reported_on_request(ructrun):
    machine = {"HWLOC_SYNTHETIC": "package:2 core:4 pu:2"}
    job = ructrun(2, "--report-bindings", "--map-by", "slot:PE=3", "true", env=machine)
    assert job.returncode == 0
    assert job.stderr.splitlines() == [
        f"ructrun: rank 0 on {HOST} is bound to CPUs 0-5 (3 cores, 1 socket)",
        f"ructrun: rank 1 on {HOST} is bound to CPUs 6-11 (3 cores, 2 sockets)",
    ]


def test_a_wrapper_script_passes_its_rank_to_its_program(ructrun, programs):
    job = ructrun(2, "sh", "-c", '"$0" init hello finalize; echo after', programs / "steps")
    assert lines(job) == ["0 of 2", "1 of 2", "after", "after"]


def test_a_program_that_a_rank_starts_is_a_job_of_one_rank(ructrun, programs):
    child = f"1:system={shlex.quote(str(programs / 'steps'))} init hello finalize"
    job = ructrun(2, programs / "steps", "init", child, "barrier", "finalize", child)
    assert lines(job) == ["0 of 1", "0 of 1"]


@pytest.mark.parametrize("steps", ["init abort=9", "abort=9"])
def test_an_abort_in_a_program_that_a_rank_starts_spares_the_job(ructrun, programs, steps):
    child = f"1:system={shlex.quote(str(programs / 'steps'))} {steps}; test $? != 0"
    assert ructrun(2, programs / "steps", "init", child, "barrier", "finalize").returncode == 0


def test_a_scripts_second_program_runs_alone_and_says_so(ructrun, programs):
    job = ructrun(2, "sh", "-c", '"$0" init finalize; "$0" init hello finalize', programs / "steps")
    assert (job.returncode, job.stdout) == (0, "0 of 1\n" * 2)
    assert job.stderr.count("runs as a job of one rank") == 2


def test_a_nested_ructrun_is_a_job_of_its_own(ructrun, build, programs):
    inner = [build / "bin/ructrun", "-n", "3", programs / "steps", "init", "hello", "finalize"]
    nested = "0:system=" + shlex.join(map(str, inner))
    job = ructrun(2, programs / "steps", "init", nested, "hello", "finalize")
    assert lines(job) == ["0 of 2", "0 of 3", "1 of 2", "1 of 3", "2 of 3"]


def test_one_of_several_under_another_launcher_names_the_cure(run, programs):
    job = run([programs / "steps", "init", "hello"], env={"OMPI_COMM_WORLD_SIZE": "4"})
    assert job.returncode != 0 and job.stdout == ""
    assert "start the program with ructrun" in job.stderr
