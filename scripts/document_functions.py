#!/usr/bin/env python3
"""Writes docs/functions.md from src/mpi/api/functions.txt."""

import re
import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TABLE = ROOT / "src/mpi/api/functions.txt"
PAGE = ROOT / "docs/functions.md"

TEMPLATE = """\
# MPI functions

`mpi.h` declares every function of MPI 5.0, and the library exports each under its `MPI_` and its
`PMPI_` name. Names are given here without `MPI_`; `[_c]` stands for a function and its
large-count form. `ructinfo` prints the supported list of an installed library.

`scripts/document_functions.py` writes this page from `src/mpi/api/functions.txt`, and a test fails
when it is out of date.

## Supported

{supported}

## Not supported

A program that refers to one of these links, with a warning that names the function (from GNU ld
and gold; lld prints none). A call raises `MPI_ERR_UNSUPPORTED_OPERATION` on the first communicator
among its arguments, which by default ends the job with a message that names the function. With no
such argument, or with `MPI_COMM_SELF`, the error goes to `MPI_COMM_SELF` if the program has set
its handler, and otherwise to `MPI_COMM_WORLD`.

Whatever the handler, the first call of each also prints a line on stderr, with the file that made
the call and any way round:

    ructmpi: libsolver.so calls MPI_Comm_join, which ructmpi does not support; start all the
    programs as one job, with ructrun -n 2 a : -n 2 b

Under `ructrun` the line appears once for the job. Under another launcher it comes from rank 0 of
the call's communicator, or from each calling rank if there is none.

Two kinds of call differ:

- `MPI_T` prints that line but calls no error handler. `MPI_T_init_thread` returns
  `MPI_T_ERR_CANNOT_INIT`, and the rest `MPI_T_ERR_NOT_INITIALIZED`.
- From [Fortran](fortran.md), the same functions are supported, and the same fail by name.

A configure script that tests for a function by linking it will find these too. Switch the feature
off by hand, such as spawning.

{unsupported}
"""


def chapters(marked: str) -> dict[str, list[str]]:
    """Each chapter's functions that are marked "yes" or "no". Only extensions keep their prefix."""
    found: dict[str, list[str]] = {}
    for chapter in re.split(r"^chapter ", TABLE.read_text(), flags=re.M)[1:]:
        names = found.setdefault(chapter.partition("\n")[0], [])
        for name, large in re.findall(rf"^{marked} +(?:MPI_)?(\w+)(\[_c\])?", chapter, re.M):
            names += [name, f"{name}_c"] if large else [name]
    return found


def supported_groups() -> dict[str, list[str]]:
    return chapters("yes")


def sections(groups: dict[str, list[str]]) -> str:
    parts = []
    for title, names in groups.items():
        words = [
            f"`{name}[_c]`" if f"{name}_c" in names else f"`{name}`"
            for name in names
            if not (name.endswith("_c") and name[:-2] in names)
        ]
        if words:
            parts.append(f"### {title}\n\n{textwrap.fill(' '.join(words), 100)}")
    return "\n\n".join(parts)


def page() -> str:
    return TEMPLATE.format(
        supported=sections(chapters("yes")), unsupported=sections(chapters("no"))
    )


if __name__ == "__main__":
    PAGE.write_text(page())
