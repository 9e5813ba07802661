#!/usr/bin/env python3
"""Writes docs/functions.md from src/mpi/supported.txt and the declarations of mpi.h."""

import re
import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs/functions.md"

TEMPLATE = """\
# MPI functions

`mpi.h` declares every function of MPI 5.0, and the library exports each under its `MPI_` and its
`PMPI_` name. Names are given here without the prefix; `[_c]` stands for a function and its
large-count form. `ructinfo` prints the supported list of an installed library.

`scripts/document_functions.py` writes this page, and a test fails when it is out of date.

## Supported

{supported}

## Not supported

A program that refers to one of these links, with a warning that names the function (from GNU ld
and gold; lld prints none). A call raises `MPI_ERR_UNSUPPORTED_OPERATION` on the communicator among
its arguments, or else on `MPI_COMM_SELF`, which by default ends the job with a message. `MPI_T`
calls no error handler: `MPI_T_init_thread` returns `MPI_T_ERR_CANNOT_INIT`, and the rest
`MPI_T_ERR_NOT_INITIALIZED`. There are no Fortran bindings.

A configure script that tests for a function by linking it will find these too. Switch the feature
off by hand, such as parallel I/O.

{unsupported}
"""


def supported_groups() -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for block in re.split(r"\n\s*\n(?=#)", (ROOT / "src/mpi/supported.txt").read_text())[1:]:
        title = block.splitlines()[0].lstrip("# ")
        groups.setdefault(title, []).extend(re.sub("#.*", "", block).split())
    return groups


def declared_groups() -> dict[str, list[str]]:
    """The functions of each header, under the header's name."""
    titles = {"files": "MPI-IO", "tools": "MPI_T", "one_sided": "One-sided"}
    return {
        titles.get(header.stem, header.stem.replace("_", "-").capitalize()): re.findall(
            r"RUCTMPI_FUNCTION\(\s*\w+,\s*MPI_(\w+),", header.read_text()
        )
        for header in sorted(ROOT.glob("include/ructmpi/*.h"))
    }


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
    supported = supported_groups()
    working = {name for names in supported.values() for name in names}
    unsupported = {
        title: [name for name in names if name not in working]
        for title, names in declared_groups().items()
    }
    return TEMPLATE.format(supported=sections(supported), unsupported=sections(unsupported))


if __name__ == "__main__":
    PAGE.write_text(page())
