! MPI_LB and MPI_UB, as a program for MPI-1 uses them.
      program bounds
      implicit none
      include 'mpif.h'
      integer e, odd, extent, got(3)
      call MPI_Init(e)
      call MPI_Type_struct(3, [1, 1, 1], [0, 4, 8],
     &                     [MPI_LB, MPI_INTEGER, MPI_UB], odd, e)
      call MPI_Type_commit(odd, e)
      call MPI_Type_extent(odd, extent, e)
      call MPI_Allgather([1, 2, 3, 4, 5, 6], 3, odd, got, 3,
     &                   MPI_INTEGER, MPI_COMM_SELF, e)
      print '(4i2)', extent, got
      call MPI_Type_free(odd, e)
      call MPI_Finalize(e)
      end
