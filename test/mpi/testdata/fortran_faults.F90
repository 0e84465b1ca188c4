! Goes wrong in the way that its argument names.
#include "check.F90"

program faults
  use checks
  character(len=16) :: fault
  integer :: value
  call get_command_argument(1, fault)
  call begin()
  if (fault == 'deadlock') call MPI_Recv(value, 1, MPI_INTEGER, left, 0, world, MPI_STATUS_IGNORE, ierror)
  if (fault == 'rank') call MPI_Send(rank, 1, MPI_INTEGER, 99, 0, world, ierror)
  if (fault == 'spawn') call MPI_Comm_spawn('true', MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, world, value, MPI_ERRCODES_IGNORE, ierror)
  call finish()
end program
