! The part of fortran_mixed.c that is in Fortran. It never calls MPI_Init.
#include "check.F90"

subroutine sum_in_place(comm, value) bind(C)
  use checks
  integer :: comm, value
  call find_place()
  call MPI_Allreduce(MPI_IN_PLACE, value, 1, MPI_INTEGER, MPI_SUM, comm, ierror)
end subroutine

subroutine pass_ignored() bind(C)
  use checks
  interface
    subroutine take_ignored(status, statuses) bind(C)
      integer :: status(*), statuses(*)
    end subroutine
  end interface
  call take_ignored(MPI_STATUS_IGNORE, MPI_STATUSES_IGNORE)
end subroutine

subroutine receive_from_self(comm, status) bind(C)
  use checks
  integer :: comm, status(MPI_STATUS_SIZE), value
  call MPI_Recv(value, 1, MPI_INTEGER, rank, MPI_ANY_TAG, comm, status, ierror)
  EQUAL(value, ranks)
end subroutine

subroutine swap_attribute(comm, key, value) bind(C)
  use checks
  integer :: comm, key
  integer(aint) :: value, old
  logical :: found
  call MPI_Comm_get_attr(comm, key, old, found, ierror)
  call MPI_Comm_set_attr(comm, key, value, ierror)
  value = old
end subroutine
