"""What the tests of the ways to start a job have in common."""

import contextlib
import json
import re

from jobs import PATIENCE, read_until, started


def ranks_of(output):
    """The lines of tests/programs/start.c as dictionaries, in the order of their ranks."""
    lines = [dict(re.findall(r"(\w+)=(\S*)", line)) for line in output.splitlines()]
    ranks = sorted((line for line in lines if "leader" in line), key=lambda r: int(r["rank"]))
    assert [(r["rank"], r["size"]) for r in ranks] == [
        (str(i), str(len(ranks))) for i in range(len(ranks))
    ], output
    return ranks


def column(output, key):
    """Such as "n1 n1 n2" for the key "name"."""
    return " ".join(rank[key] for rank in ranks_of(output))


@contextlib.contextmanager
def workers(cluster):
    """start(host, command..., NAME=value...) starts a process, which is killed at the end."""
    with contextlib.ExitStack() as stack:

        def start(host, *command, **variables):
            settings = [f"{name}={value}" for name, value in variables.items()]
            return stack.enter_context(started(*cluster.on(host, "env", *settings, *command)))

        yield start


def finish(process):
    """Ends its stdin, and gives its exit status, stdout and stderr."""
    stdout, stderr = process.communicate(timeout=PATIENCE)
    return process.returncode, stdout.decode(), stderr.decode()


def output_of(processes):
    """The stdout of processes that must all succeed, and say nothing else."""
    results = [finish(process) for process in processes]
    assert all((status, stderr) == (0, "") for status, _, stderr in results), results
    return "".join(stdout for _, stdout, _ in results)


def start_tracker(start, build, size, *flags, **variables):
    """ructrun --tracker-only on head, and its workers' environment."""
    tracker = start(
        "head", build / "bin/ructrun", "--tracker-only", "--json", "-n", size, *flags, **variables
    )
    return tracker, json.loads(read_until(tracker.stdout.fileno(), b"\n"))
