"""Importing this registers the backend "ructmpi" with torch.distributed.

    import ructmpi.torch
    torch.distributed.init_process_group("ructmpi")

Importing mpi4py.MPI starts MPI, which must wait until this process knows its job. So the modules
that use it are imported only when the first group is made.
"""

from __future__ import annotations

import sys
from typing import Any

import torch.distributed as dist

from . import _start


def _refuse_other_backends(config: Any) -> None:
    """PyTorch gives all devices to a group in Python, and drops the other backends in silence."""
    if config is not None and set(config.get_device_backend_map().values()) != {"ructmpi"}:
        raise NotImplementedError(
            f'ructmpi cannot share a group with another backend, as in "{config}"; use "ructmpi", '
            "which serves CPU and CUDA tensors, and new_group(backend=...) for the other"
        )


def _make_group(options: Any, _backend_options: Any) -> dist.ProcessGroup:
    # The options do not say what the user asked for, but a variable of our caller's does.
    _refuse_other_backends(sys._getframe(1).f_locals.get("backend_config"))
    _start.join_job(options)
    from ._group import Group

    return Group(options)


_start.complete_environment()
dist.Backend.register_backend("ructmpi", _make_group, extended_api=True, devices=["cpu", "cuda"])
