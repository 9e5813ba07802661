"""The ranks' output and input, through files, pipes and terminals."""

import contextlib
import fcntl
import os
import pty
import random
import signal
import subprocess
import sys
import termios

import pytest
from jobs import (
    PATIENCE,
    default_signals,
    environment,
    eventually,
    gone,
    read_pids,
    read_until,
    started,
    state,
)

WRITE_LINES = """
import os, sys
length, count = map(int, sys.argv[1:])
line = os.environ["PMI_RANK"].encode() * length + b"\\n"
for i in range(count):
    for start in range(0, len(line), 3001):
        os.write(1 + i % 2, line[start : start + 3001])
"""


@pytest.mark.parametrize("length, count", [(10, 2000), (5000, 100), (3_000_000, 2)])
@pytest.mark.parametrize("stderr", [subprocess.PIPE, subprocess.STDOUT])
def test_lines_of_any_length_arrive_whole(ructrun, length, count, stderr):
    job = ructrun(4, sys.executable, "-S", "-c", WRITE_LINES, length, count, stderr=stderr)
    assert job.returncode == 0
    streams = [job.stdout] if job.stderr is None else [job.stdout, job.stderr]
    for text in streams:
        seen = sorted((len(line), line[0], line.count(line[0])) for line in text.splitlines())
        each = count // len(streams)
        assert seen == [(length, rank, length) for rank in "0123" for _ in range(each)]


def test_rank_0_gets_stdin_and_gives_stdout_byte_for_byte(ructrun):
    data = random.Random(1).randbytes(3_000_000)
    job = ructrun(3, "cat", input=data, text=False)
    assert job.returncode == 0 and job.stdout == data


@pytest.mark.parametrize("source", ['cat "$1" |', 'exec <"$1";'])
def test_what_rank_0_does_not_read_stays_unread(run, build, tmp_path, source):
    (tmp_path / "list").write_text("a\nb\nc\nd\n")
    take_one = "sh -c 'if read -r word; then echo rank $word; fi'"
    script = f'{source} while read -r word; do echo loop $word; "$0" -n 2 {take_one}; done'
    job = run(["sh", "-c", script, build / "bin/ructrun", tmp_path / "list"])
    assert job.stdout == "loop a\nrank b\nloop c\nrank d\n"


def test_closed_standard_streams_do_no_harm(run, build, programs):
    script = '"$0" -n 2 "$1" init hello finalize <&- >&- 2>&-'
    assert run(["sh", "-c", script, build / "bin/ructrun", programs / "steps"]).returncode == 0


def test_a_prompt_appears_without_its_newline(build):
    script = 'printf "name? "; read -r name; echo "hello $name"'
    with started(build / "bin/ructrun", "-n", 1, "sh", "-c", script) as job:
        read_until(job.stdout.fileno(), b"name? ")
        assert job.communicate(b"Ada\n", PATIENCE)[0] == b"hello Ada\n"


def test_a_prompt_that_is_never_answered_lets_others_through(build, tmp_path):
    asker = ["sh", "-c", 'printf "name? "; read -r name']
    other = ["sh", "-c", "until [ -e shown ]; do sleep 0.01; done; echo other"]
    with started(build / "bin/ructrun", *asker, ":", *other, cwd=tmp_path) as job:
        read_until(job.stdout.fileno(), b"name? ")
        (tmp_path / "shown").touch()
        assert read_until(job.stdout.fileno(), b"other\n") == b"\nother\n"


def test_output_of_a_ranks_last_filter_is_not_lost(ructrun):
    job = ructrun(2, "bash", "-c", "exec > >(sleep 0.1; cat); echo late")
    assert (job.returncode, job.stdout) == (0, "late\nlate\n")


def written_by(pid):
    with open(f"/proc/{pid}/io") as counts:
        return int(counts.read().split("wchar:")[1].split()[0])


def test_a_slow_reader_holds_the_ranks_back_and_loses_nothing(build):
    script = "echo $$ >&2; exec head -c 20000000 /dev/zero"
    with started(build / "bin/ructrun", "-n", 1, "sh", "-c", script) as job:
        rank = int(read_until(job.stderr.fileno(), b"\n"))
        with pytest.raises(subprocess.TimeoutExpired):
            job.wait(0.3)
        assert written_by(rank) < 2_000_000
        assert len(job.communicate(timeout=PATIENCE)[0]) == 20_000_000


def test_a_failure_ends_the_job_even_while_nobody_reads_its_output(build):
    failing = ["sh", "-c", "read -r line; exit 3"]
    with started(build / "bin/ructrun", *failing, ":", "sh", "-c", "echo $$; exec yes") as job:
        talker = read_pids(job, 1)
        job.stdin.close()
        assert b"rank 0" in read_until(job.stderr.fileno(), b"status 3\n")
        assert gone(talker)
        job.terminate()
        assert job.wait(PATIENCE) == 3


@pytest.mark.parametrize("then", ["yes", "sleep 60"])
def test_a_closed_output_pipe_ends_the_job_quietly(build, then):
    with started(build / "bin/ructrun", "-n", 1, "sh", "-c", f"echo $$; exec {then}") as job:
        ranks = read_pids(job, 1)
        job.stdout.close()
        assert job.wait(PATIENCE) == 128 + signal.SIGPIPE
        assert job.stderr.read() == b"" and gone(ranks)


def test_output_that_cannot_be_written_fails_the_job(ructrun):
    with open("/dev/full", "w") as full:
        job = ructrun(2, "echo", "x", stdout=full)
    assert job.returncode == 1
    assert job.stderr == "ructrun: cannot write the job's output: No space left on device\n"


def test_tagged_output_names_the_rank_on_every_line(ructrun):
    job = ructrun(2, "--tag-output", "sh", "-c", "echo a; echo b >&2; printf c")
    assert sorted(job.stdout.splitlines()) == ["[0] a", "[0] c", "[1] a", "[1] c"]
    assert sorted(job.stderr.splitlines()) == ["[0] b", "[1] b"]


def test_output_can_go_to_a_file_for_each_rank(ructrun, tmp_path):
    folder = tmp_path / "new/logs"
    job = ructrun(2, "--output-filename", folder, "sh", "-c", "echo $PMI_RANK; echo e >&2")
    assert (job.returncode, job.stdout, job.stderr) == (0, "", "")
    for rank in (0, 1):
        assert (folder / f"rank.{rank}/stdout").read_text() == f"{rank}\n"
        assert (folder / f"rank.{rank}/stderr").read_text() == "e\n"


@contextlib.contextmanager
def interactive_shell(build):
    """Gives a function that types into bash at a terminal, and waits for some output."""
    ours, theirs = pty.openpty()
    modes = termios.tcgetattr(theirs)
    modes[3] &= ~termios.ECHO
    termios.tcsetattr(theirs, termios.TCSANOW, modes)

    def take_terminal():
        default_signals()
        for number in (signal.SIGTTIN, signal.SIGTTOU):
            signal.signal(number, signal.SIG_DFL)
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)

    def type_in(keys, awaited, count=1):
        os.write(ours, keys.encode())
        return read_until(ours, awaited.encode(), count).decode()

    env = environment() | {"PS1": "READY>", "HISTFILE": "", "LC_ALL": "C"}
    env["PATH"] = f"{build}/bin:{env['PATH']}"
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    try:
        with started(
            "bash", "--norc", "--noediting", "-ib", env=env, preexec_fn=take_terminal, **streams
        ):
            type_in("", "READY>")
            yield type_in
    finally:
        os.close(ours)
        os.close(theirs)


def test_rank_0_reads_the_terminal_and_every_rank_writes_to_one(build):
    with interactive_shell(build) as type_in:
        script = "test -t 1 && echo tty; read -r word && echo got $word; true"
        type_in(f"ructrun -n 2 sh -c '{script}'\n", "tty\r\n", 2)
        assert type_in("typed\necho shell\n", "shell\r\n") == "got typed\r\nREADY>shell\r\n"


def test_a_job_in_the_background_leaves_the_terminal_to_the_shell(build):
    with interactive_shell(build) as type_in:
        seen = type_in("ructrun -n 2 sh -c 'sleep 0.2; echo out' &\necho typed\n", "Done")
        assert "typed" in seen and seen.count("out\r\n") == 2


def test_ctrl_z_stops_every_rank_and_fg_resumes_them(build):
    with interactive_shell(build) as type_in:
        command = "ructrun -n 2 sh -c 'echo $$; exec sleep 60'\n"
        ranks = type_in(command, "\n", 2).split()
        type_in("\x1a", "Stopped")
        eventually(lambda: all(state(pid) == "T" for pid in ranks))
        type_in("fg\n", "sleep 60", 2)
        eventually(lambda: all(state(pid) == "S" for pid in ranks))
        type_in("\x03", "the job was ended by signal 2 (SIGINT)")
        assert gone(ranks)


def test_ctrl_c_leaves_a_shell_loop(build):
    with interactive_shell(build) as type_in:
        job = "ructrun -n 2 sh -c 'echo up; exec sleep 60'"
        type_in(f'bash -c "while :; do {job}; done"\n', "up", 2)
        type_in("\x03", "READY>")
        assert type_in("echo $?\n", "\n") == "130\r\n"


def test_ctrl_c_reaches_each_rank_once(build, tmp_path):
    (tmp_path / "count.py").write_text(
        "import signal\n"
        "signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])\n"
        "print('up')\n"
        "signal.sigwait([signal.SIGINT])\n"
        "print('again' if signal.sigtimedwait([signal.SIGINT], 0.3) else 'once')\n"
    )
    with interactive_shell(build) as type_in:
        type_in(f"ructrun -n 2 {sys.executable} {tmp_path}/count.py\n", "up", 2)
        assert type_in("\x03", "READY>").count("once") == 2
