"""MPI-IO."""

import re

import pytest
from conftest import ROOT
from jobs import PATIENCE
from scenarios import ANYWHERE, ON_ONE_HOST, assert_quiet_success

LEAKS = f"LSAN_OPTIONS=print_suppressions=0:suppressions={ROOT}/tests/system/ucx.supp"


@pytest.mark.parametrize(
    ("where", "ranks"), [("shm", 1), ("shm", 2), ("shm", 5), ("ucx", 3), ("hosts", 3)]
)
def test_random_views_agree_with_a_serial_model(launch, tmp_path, where, ranks):
    job = launch(ranks, "file_property", ranks + len(where), 75)
    assert (job.returncode, job.stdout, job.stderr) == (0, "75 files agree\n", "")
    assert not list(tmp_path.iterdir())


def test_an_aggregator_serves_more_ranks_than_one_batch(ructrun, programs, tmp_path, unsanitized):
    job = ructrun(20, programs / "file_property", 1, 12, cwd=tmp_path)
    assert (job.returncode, job.stdout) == (0, "12 files agree\n"), job.stderr


@ANYWHERE
def test_names_hints_errors_and_pointers(launch, tmp_path):
    assert_quiet_success(launch(3, "file_cases", "all_cases"))
    assert not list(tmp_path.iterdir())


@ON_ONE_HOST
def test_a_fault_in_any_system_call_is_reported_or_overcome(launch):
    assert_quiet_success(launch(3, "file_faults", "all_faults"))


def test_a_failed_write_whose_request_was_freed_fails_the_next_sync(ructrun, programs, tmp_path):
    job = ructrun(2, programs / "file_faults", "freed_writes_fail", cwd=tmp_path)
    line = "ructmpi: rank 1: an operation failed after MPI_Request_free: .*No space left.*\n"
    assert job.returncode == 0 and re.fullmatch(line * 3, job.stderr), job.stderr


def test_a_rank_needs_at_most_32_mib(ructrun, programs, tmp_path, unsanitized):
    job = ructrun(4, programs / "file_cases", "memory", cwd=tmp_path)
    assert job.returncode == 0, job.stderr
    assert max(map(int, job.stdout.split())) < 32 * 1024


def test_a_stall_report_names_the_call_and_the_file(ructrun, programs, tmp_path):
    job = ructrun(2, programs / "file_cases", "stall", cwd=tmp_path, env={"RUCT_TIMEOUT": "1"})
    assert job.returncode != 0
    assert re.search(r'MPI_File_write_all.* on the file "out.h5"', job.stderr), job.stderr


def test_survivors_of_a_death_get_errors_and_can_close(ructrun, programs, tmp_path):
    command = ["--grace", 3 * PATIENCE, "-x", LEAKS, programs / "file_faults", "death_in_a_round"]
    job = ructrun(3, *command, cwd=tmp_path, timeout=PATIENCE)
    assert (job.returncode, job.stdout) == (128 + 9, "saved\n" * 2), job.stderr


def test_device_buffers_are_written_and_read(gpu, tmp_path):
    gpu.run(2, "files", tmp_path / "data")
