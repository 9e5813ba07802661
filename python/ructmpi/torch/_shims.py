"""Where PyTorch takes for granted that a group and its handles are written in C++."""

from __future__ import annotations

import types
import weakref
from typing import Any

import torch
from torch.distributed.algorithms.join import Join


def hide_from_compiler(cls: type) -> None:
    """torch.compile would trace a method that runs within compiled code, and fail on `self`."""
    for name, method in list(vars(cls).items()):
        is_pytorchs = not name.startswith("_") or name.endswith("_base")
        if is_pytorchs and isinstance(method, types.FunctionType):
            setattr(cls, name, torch.compiler.disable(method))


def keep_handles_of_joins() -> None:
    """DDP hands the handle of Join's all_reduce to C++, and drops it. C++ keeps only the base
    class alive, whose wait() never returns."""
    notify = Join.notify_join_context
    latest: weakref.WeakKeyDictionary[Any, Any] = weakref.WeakKeyDictionary()

    def notify_and_keep(joinable: Any) -> Any:
        latest[joinable] = work = notify(joinable)
        return work

    Join.notify_join_context = staticmethod(notify_and_keep)
