"""RUCT_STATS and RUCT_TRACE under MPI_THREAD_MULTIPLE."""

from collections import Counter

from profiles import Trace, rows_of


def test_each_thread_has_a_track_with_its_own_calls(ructrun, programs, tmp_path):
    env = {"RUCT_STATS": "1", "RUCT_TRACE": "trace.json"}
    job = ructrun(2, programs / "known_calls", "threads", env=env, cwd=tmp_path)
    assert job.returncode == 0, job.stderr
    assert rows_of(job.stderr)["Sendrecv_replace", "-"][:2] == (150, 1200)
    calls = Trace(tmp_path / "trace.json").of(1, "MPI_Sendrecv_replace")
    counts = Counter((call["tid"], call["args"]["tag"]) for call in calls)
    assert list(counts.values()) == [50] * 3 and len({thread for thread, _ in counts}) == 3
