"""One rank of a job that runs every case_ function of the modules that it is given, in order."""

import importlib
import sys
import warnings

import ructmpi.torch  # noqa: F401
import torch.distributed as dist

warnings.simplefilter("ignore", FutureWarning)
dist.init_process_group("ructmpi")
for module in sys.argv[1:]:
    for name, case in list(vars(importlib.import_module(module)).items()):
        if name.startswith("case_"):
            case()
            dist.barrier()
            if dist.get_rank() == 0:
                print(name)
dist.destroy_process_group()
