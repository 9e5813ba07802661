! It has its own common blocks, as every library that uses MPI does.
integer function count_ranks() bind(c)
  implicit none
  include 'mpif.h'
  integer :: e, sum
  sum = 1
  call MPI_Allreduce(MPI_IN_PLACE, sum, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, e)
  count_ranks = sum
end function
