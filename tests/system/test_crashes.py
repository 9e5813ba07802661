"""A rank that crashes says where, and dies as it would have without the library."""

import re
import resource
import socket
from pathlib import Path

import pytest

HEADING = f"ructmpi: rank 1 on {socket.gethostname()} crashed with "


@pytest.fixture
def crash(ructrun, programs, sanitizers, tmp_path):
    if sanitizers:
        pytest.skip("a sanitizer has handlers of its own")
    return lambda case, **options: ructrun(2, programs / "crash", case, cwd=tmp_path, **options)


@pytest.mark.parametrize(
    ("case", "number", "heading", "function"),
    [
        ("segv", 11, "SIGSEGV at address 0x8\n", "write_nowhere"),
        ("threads", 11, "SIGSEGV at address 0x8\n", "write_nowhere"),
        ("overflow", 11, "SIGSEGV at address 0x", "recurse"),
        ("abort", 6, "SIGABRT\n", "main"),
    ],
)
def test_a_crash_prints_one_backtrace(crash, run, programs, case, number, heading, function):
    job = crash(case)
    assert job.returncode == 128 + number
    assert job.stderr.startswith(HEADING + heading) and job.stderr.count("crashed") == 1
    assert f"was killed by signal {number} " in job.stderr.splitlines()[-1]
    offset = re.search(r"^  #\d+ \S+/crash (0x\w+)", job.stderr, re.M)[1]
    assert run(["addr2line", "-f", "-e", programs / "crash", offset]).stdout.startswith(function)


@pytest.mark.parametrize(("case", "number"), [("full-stderr", 11), ("closed-stderr", 6)])
def test_a_report_that_cannot_be_written_changes_nothing(crash, case, number):
    assert crash(case).returncode == 128 + number


@pytest.mark.parametrize(
    ("case", "status"), [("earlier-handler", 41), ("later-handler", 41), ("child", 11)]
)
def test_the_programs_own_handlers_and_children_are_left_alone(crash, case, status):
    job = crash(case)
    assert job.returncode == status and "crashed" not in job.stderr


def test_a_crash_still_dumps_core(crash, tmp_path):
    hard = resource.getrlimit(resource.RLIMIT_CORE)[1]
    if hard == 0 or not Path("/proc/sys/kernel/core_pattern").read_text().startswith("core"):
        pytest.skip("this machine does not dump cores into the working folder")
    job = crash("segv", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CORE, (hard, hard)))
    assert job.stderr.startswith(HEADING) and "and dumped core" in job.stderr
    [core] = tmp_path.iterdir()
    core.unlink()


def test_a_sanitizers_handler_stays(ructrun, programs, sanitizers):
    if "address" not in sanitizers:
        pytest.skip("needs a build with AddressSanitizer")
    job = ructrun(2, programs / "crash", "overflow")
    assert "AddressSanitizer: stack-overflow" in job.stderr and HEADING not in job.stderr
