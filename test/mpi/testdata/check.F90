! What the Fortran programs share, as check.h is for C. They have module mpi, or with HEADER mpif.h.
#define EQUAL(got, want) call equal_at(int(got, 8), int(want, 8), __LINE__)
#define CHECK(condition) call equal_at(merge(1_8, 0_8, condition), 1_8, __LINE__)

module checks
#ifndef HEADER
  use mpi
#endif
  implicit none
#ifdef HEADER
  include 'mpif.h'
#endif
  integer, parameter :: world = MPI_COMM_WORLD, aint = MPI_ADDRESS_KIND
  integer :: rank, ranks, left, right, ierror

contains

  subroutine equal_at(got, want, line)
    integer(8), intent(in) :: got, want
    integer, intent(in) :: line
    if (got == want) return
    write (0, '(*(g0))') 'line ', line, ': rank ', rank, ' of ', ranks, ' has ', got, ', not ', want
    error stop
  end subroutine

  integer function class_of(code)
    integer, value :: code
    integer :: ignored
    call MPI_Error_class(code, class_of, ignored)
  end function

  subroutine find_place()
    call MPI_Comm_rank(world, rank, ierror)
    call MPI_Comm_size(world, ranks, ierror)
    left = modulo(rank - 1, ranks)
    right = modulo(rank + 1, ranks)
  end subroutine

  subroutine begin()
    integer :: provided
    ierror = -1
    call MPI_Init_thread(MPI_THREAD_FUNNELED, provided, ierror)
    EQUAL(ierror, MPI_SUCCESS)
    CHECK(provided >= MPI_THREAD_FUNNELED)
    call find_place()
  end subroutine

  subroutine finish()
    call MPI_Finalize(ierror)
    if (rank == 0) print '(a, i0)', 'passed on ', ranks
  end subroutine
end module
