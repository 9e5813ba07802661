"""ructmpi's Python side. MPI itself is used through mpi4py; `ructmpi.torch` serves PyTorch."""
