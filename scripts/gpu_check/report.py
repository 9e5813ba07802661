"""Runs commands within each stage's time, and keeps what they print for the report."""

import contextlib
import os
import shlex
import signal
import subprocess
import tempfile
import time
import traceback
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | int | Path]

KEPT_OF_EACH_OUTPUT = 200_000  # Characters, from its end.


@dataclass
class Outcome:
    output: str
    problem: str  # Empty if it succeeded.


def share_of_one(jobs_left: int) -> float:
    """Of the time that is left: more than an equal share, yet one that hangs leaves some over."""
    return 2 / (jobs_left + 1)


def stop(process: "subprocess.Popen[bytes]") -> None:
    """A launcher gets a moment to end its ranks. A process that is stuck in a driver is left."""
    for number in (signal.SIGTERM, signal.SIGKILL):
        with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, number)
            process.wait(2)


def first_words(output: str) -> str:
    return next((line.strip() for line in output.splitlines() if line.strip("-= ")), "")


class Report:
    """The summary goes to the terminal and the file. The file also gets every command's output."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.summary: list[str] = []
        self.details: list[str] = []
        self.failures: list[str] = []
        self.start = self.deadline = time.monotonic()
        self.save()

    def __enter__(self) -> "Report":
        return self

    def __exit__(self, exception: object, *_: object) -> None:
        if exception:
            self.failures.append("the check was interrupted")
        self.say(f"\n== Result, after {time.monotonic() - self.start:.0f} s")
        self.say("\n".join(f"FAILED: {what}" for what in self.failures) or "Nothing failed.")
        self.save()
        print(f"The report is in {self.path}. It names this host and describes its hardware.")

    def save(self) -> None:
        self.path.write_text("\n".join([*self.summary, "\n== Details", *self.details, ""]), "utf-8")

    def say(self, text: str) -> None:
        print(text, flush=True)
        self.summary.append(text)

    def fail(self, what: str, why: str) -> None:
        self.say(f"FAILED: {what}: {why}")
        self.failures.append(what)

    @contextlib.contextmanager
    def stage(self, title: str, end_by: float) -> Iterator[None]:
        self.say(f"\n== {title}")
        self.deadline = self.start + end_by
        try:
            yield
        except Exception as error:  # A fault of ours must not cost the user the other stages.
            self.details.append(traceback.format_exc())
            self.fail(title, repr(error))
        self.save()

    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    def run(self, command: Command, env: Mapping[str, str], share: float = 1) -> Outcome:
        """Gives the command this share of the time that the stage has left."""
        words = [str(word) for word in command]
        outcome = self.execute(words, env, share * self.seconds_left())
        self.details += [f"\n$ {shlex.join(words)}", outcome.output[-KEPT_OF_EACH_OUTPUT:].rstrip()]
        if outcome.problem:
            self.details.append(f"({outcome.problem})")
        self.save()
        return outcome

    def execute(self, words: list[str], env: Mapping[str, str], seconds: float) -> Outcome:
        if seconds <= 0:
            return Outcome("", "no time was left for it")
        # Not a pipe, which a stray process could keep open.
        with tempfile.TemporaryFile() as file:
            try:
                process = subprocess.Popen(
                    words,
                    env=env,
                    stdin=subprocess.DEVNULL,
                    stdout=file,
                    stderr=file,
                    start_new_session=True,
                )
            except OSError as error:
                return Outcome("", f"{words[0]}: {error.strerror}")
            try:
                status = process.wait(seconds)
            except subprocess.TimeoutExpired:
                status = None
            finally:
                if process.poll() is None:
                    stop(process)
            file.seek(0)
            output = file.read().decode(errors="replace").replace("\0", "")
        if status is None:
            return Outcome(output, f"it had not ended after {seconds:.0f} s")
        return Outcome(output, f"exit status {status}: {first_words(output)}" if status else "")
