"""The stages that look for wrong results: the GPU's tests, and compute-sanitizer."""

import importlib.util
import re
import shutil
import sys
import time

from machine import ROOT, Machine, in_toolkit
from report import Command, Report, share_of_one

# pytest begins no test this long before the stage's end, which is time for a job that hangs.
LAST_TEST_SECONDS = 50

# Programs of tests/gpu that launch our kernels, each with a value of RUCT_ALLREDUCE.
SANITIZED = [
    ("direct traits", "auto"),
    ("direct layouts 1000", "auto"),
    ("device_messages direct a_few", "auto"),
    ("calls device", "auto"),
    ("kernels", "auto"),
    ("kernels", "gpu-ring"),
]


def run_tests(report: Report, machine: Machine, only: str) -> None:
    if not importlib.util.find_spec("pytest"):
        report.fail("the tests", "pytest is not installed; an archive from --pack has its own")
        return
    # Nothing of this machine's Python may join in.
    isolation = ["PYTEST_DISABLE_PLUGIN_AUTOLOAD", "PYTHONDONTWRITEBYTECODE", "PYTHONNOUSERSITE"]
    env = machine.env | dict.fromkeys(isolation, "1")
    # The tests expect CUDA IPC between all ranks, which one shared GPU always gives.
    if re.search(r"GPU \d+ staged,|host bridge", machine.info):
        report.say("Some of these GPUs have no direct link, so the tests use only the first.")
        env["CUDA_VISIBLE_DEVICES"] = env.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]

    options = ["-q", "-p", "no:cacheprovider", "--real-gpu", f"--build-dir={machine.build}"]
    options += [f"--basetemp={machine.scratch / 'tests'}", "-k", only]
    options.append(f"--begin-by={time.time() + report.seconds_left() - LAST_TEST_SECONDS}")
    # Most of a job's time goes on starting CUDA, so several run at once.
    workers = min(machine.cores // 3, 5)
    if workers > 1 and importlib.util.find_spec("xdist"):
        options += ["-p", "xdist.plugin", f"--numprocesses={workers}"]
    files = sorted(ROOT.glob("tests/system/test_gpu*.py"))
    tests = report.run([sys.executable, "-m", "pytest", *files, *options], env)

    lines = tests.output.splitlines()
    failures = [line for line in lines if line.startswith(("FAILED ", "ERROR"))]
    report.say("\n".join(failures + lines[-1:]))
    if tests.problem:
        report.fail("the tests", tests.problem.split(":")[0])
    elif "no time is left" in tests.output:
        report.fail("the tests", "there was no time for some; --only runs a part")


def run_sanitizer(report: Report, machine: Machine) -> None:
    tool = shutil.which("compute-sanitizer") or in_toolkit("bin/compute-sanitizer")
    if not tool:
        report.say("It is not installed.")
        return
    # The library tries calls that may fail, such as opening a peer's memory.
    sanitizer: Command = [tool, "--error-exitcode", 9, "--report-api-errors", "no"]
    for done, (command, algorithm) in enumerate(SANITIZED):
        program, *arguments = command.split()
        outcome = report.run(
            [machine.ructrun, "-n", 2, *sanitizer, machine.programs / program, *arguments],
            machine.env | {"RUCT_ALLREDUCE": algorithm},
            share_of_one(len(SANITIZED) - done),
        )
        name = f"{command} with RUCT_ALLREDUCE={algorithm}"
        if outcome.problem:
            report.fail(f"compute-sanitizer on {name}", outcome.problem)
        else:
            report.say(f"{name}: no errors")
