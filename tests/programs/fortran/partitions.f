! MPICH's mpif.h takes the count of a partitioned message as an INTEGER.
      program partitions
      implicit none
      include 'mpif.h'
      integer e, requests(2), sent(4), got(4), counts(2)
      data sent /1, 2, 3, 4/, counts /4, -1/
      call MPI_Init(e)
      call MPI_Psend_init(sent, 1, counts(1), MPI_INTEGER, 0, 0,
     &     MPI_COMM_SELF, MPI_INFO_NULL, requests(1), e)
      call MPI_Precv_init(got, 1, counts(1), MPI_INTEGER, 0, 0,
     &     MPI_COMM_SELF, MPI_INFO_NULL, requests(2), e)
      call MPI_Startall(2, requests, e)
      call MPI_Pready(0, requests(1), e)
      call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, e)
      print '(4i2)', got
      call MPI_Finalize(e)
      end
