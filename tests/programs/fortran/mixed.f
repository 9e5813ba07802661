! In fixed form and with mpif.h: what Fortran shares with C (mixed.c),
! and the calls of MPI-1. Each rank checks its own results.
      program mixed
      implicit none
      include 'mpif.h'
      integer e, me, comm, request, got, keys(3), plain, vector, extent
      integer status(MPI_STATUS_SIZE), file, back
      integer(kind=MPI_ADDRESS_KIND) wide, zero
      integer(kind=MPI_OFFSET_KIND) start, bytes
      logical flag
      external to_file, extent_in_file
      volatile got
      zero = 0
      call MPI_Init(e)
      call MPI_Comm_rank(MPI_COMM_WORLD, me, e)

! A communicator and a request go from one language to the other.
      call MPI_Comm_dup(MPI_COMM_SELF, comm, e)
      call receive_in_c(comm, got, request)
      call MPI_Send(77, 1, MPI_INTEGER, 0, 5, comm, e)
      call MPI_Wait(request, status, e)
      if (got .ne. 77 .or. request .ne. MPI_REQUEST_NULL) stop 1
      call check_status_in_c(status, MPI_STATUS_IGNORE)

! So do attributes, through each other's copy callbacks.
      call make_key_in_c(keys(1))
      call MPI_Keyval_create(MPI_DUP_FN, MPI_NULL_DELETE_FN, keys(2),
     &                       0, e)
      call MPI_Comm_create_keyval(MPI_COMM_DUP_FN,
     &                       MPI_COMM_NULL_DELETE_FN, keys(3), zero, e)
      wide = -3 * 2_MPI_ADDRESS_KIND**40
      call MPI_Comm_set_attr(comm, keys(1), wide, e)
      call MPI_Attr_put(comm, keys(2), -7, e)
      call share_attributes_in_c(comm, keys)
      call MPI_Comm_get_attr(comm, keys(2), wide, flag, e)
      if (.not. flag .or. wide .ne. -7) stop 2
      call MPI_Attr_get(comm, keys(3), plain, flag, e)
      if (.not. flag .or. plain .ne. 1234) stop 3
      call MPI_Attr_get(MPI_COMM_WORLD, MPI_TAG_UB, plain, flag, e)
      if (.not. flag .or. plain .ne. huge(0)) stop 4
      call MPI_Comm_free(comm, e)

      call MPI_Type_hvector(3, 1, 16, MPI_INTEGER, vector, e)
      call MPI_Type_extent(vector, extent, e)
      if (extent .ne. 36) stop 5
      call MPI_Type_free(vector, e)

! A representation that negates what it writes, and reads it as it is.
      call MPI_Register_datarep('negated ', MPI_CONVERSION_FN_NULL,
     &                          to_file, extent_in_file, zero, e)
      call MPI_File_open(MPI_COMM_SELF, 'data' // achar(48 + me),
     &        MPI_MODE_CREATE + MPI_MODE_RDWR, MPI_INFO_NULL, file, e)
      start = 0
      call MPI_File_set_view(file, start, MPI_INTEGER, MPI_INTEGER,
     &                       'negated', MPI_INFO_NULL, e)
      call MPI_File_write_at(file, start, 8, 1, MPI_INTEGER, status, e)
      call MPI_File_read_at(file, start, back, 1, MPI_INTEGER, status,
     &                      e)
      call MPI_File_get_size(file, bytes, e)
      if (back .ne. -8 .or. bytes .ne. 4) stop 6
      call MPI_File_close(file, e)

      call MPI_Finalize(e)
      if (me .eq. 0) print '(a)', 'ok'
      end

      subroutine to_file(memory, type, count, file, position, state, e)
      implicit none
      include 'mpif.h'
      integer type, count, memory(count), file(count), e
      integer(kind=MPI_OFFSET_KIND) position
      integer(kind=MPI_ADDRESS_KIND) state
      file = -memory
      e = merge(MPI_SUCCESS, MPI_ERR_TYPE, type .eq. MPI_INTEGER)
      end

      subroutine extent_in_file(type, extent, state, e)
      implicit none
      include 'mpif.h'
      integer type, e
      integer(kind=MPI_ADDRESS_KIND) extent, state
      extent = 4
      e = MPI_SUCCESS
      end
