! The loops of fortran_time.f90, for either module. fortran_time.c has the same in C.
  integer, value :: op, calls
  integer :: i, me, e
  double precision :: x, y
  call MPI_Comm_rank(MPI_COMM_WORLD, me, e)
  x = 1
  y = 2 * me
  do i = 1, calls
    if (op == 1) then
      call MPI_Allreduce(x, y, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, e)
    else if (me == 0) then
      call MPI_Send(x + 1, 1, MPI_DOUBLE_PRECISION, 1, 0, MPI_COMM_WORLD, e)
      call MPI_Recv(y, 1, MPI_DOUBLE_PRECISION, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, e)
    else
      call MPI_Recv(y, 1, MPI_DOUBLE_PRECISION, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, e)
      call MPI_Send(y, 1, MPI_DOUBLE_PRECISION, 0, 0, MPI_COMM_WORLD, e)
    end if
  end do
  if (y /= 2) error stop 'a wrong result'
