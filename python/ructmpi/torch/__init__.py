"""Importing this registers the backend "ructmpi" with torch.distributed.

    import ructmpi.torch
    torch.distributed.init_process_group("ructmpi")

Importing mpi4py.MPI starts MPI, which must wait until this process knows its job. So the modules
that use it are imported only when the first group is made.
"""

from __future__ import annotations

from typing import Any

import torch.distributed as dist

from . import _start


def _make_group(options: Any, _backend_options: Any) -> dist.ProcessGroup:
    _start.join_job(options)
    from ._group import Group

    return Group(options)


_start.complete_environment()
dist.Backend.register_backend("ructmpi", _make_group, extended_api=True, devices=["cpu", "cuda"])
