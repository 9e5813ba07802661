! mpi_f08 with an array in device memory: it works whole, and a section with gaps is refused.
program device
  use, intrinsic :: iso_c_binding
  use mpi_f08
  implicit none
  interface
    integer(c_int) function cuInit(flags) bind(C, name='cuInit')
      import
      integer(c_int), value :: flags
    end function
    integer(c_int) function retain(context, device) bind(C, name='cuDevicePrimaryCtxRetain')
      import
      type(c_ptr) :: context
      integer(c_int), value :: device
    end function
    integer(c_int) function make_current(context) bind(C, name='cuCtxSetCurrent')
      import
      type(c_ptr), value :: context
    end function
    integer(c_int) function cuMemAlloc(address, bytes) bind(C, name='cuMemAlloc_v2')
      import
      type(c_ptr) :: address
      integer(c_size_t), value :: bytes
    end function
  end interface
  type(c_ptr) :: context, address
  type(MPI_Request) :: q
  integer, pointer, asynchronous :: a(:)
  integer :: host(4), code

  if (cuInit(0) /= 0) error stop 'no driver'
  if (retain(context, 0) /= 0) error stop 'no context'
  if (make_current(context) /= 0) error stop 'no current context'
  if (cuMemAlloc(address, 16_c_size_t) /= 0) error stop 'no memory'
  call c_f_pointer(address, a, [4])
  call MPI_Init()
  call MPI_Allreduce([1, 2, 3, 4], a, 4, MPI_INTEGER, MPI_SUM, MPI_COMM_SELF)
  host = 0
  call MPI_Allreduce(a(2:3), host(::2), 2, MPI_INTEGER, MPI_SUM, MPI_COMM_SELF)
  if (any(host /= [2, 0, 3, 0])) error stop 'wrong numbers'

  call MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN)
  call MPI_Iallreduce(host(::2), a(::2), 2, MPI_INTEGER, MPI_SUM, MPI_COMM_SELF, q, code)
  if (code /= MPI_ERR_BUFFER) error stop 'not refused'
  call MPI_Bcast(a(::2), 2, MPI_INTEGER, 0, MPI_COMM_WORLD)
end program
