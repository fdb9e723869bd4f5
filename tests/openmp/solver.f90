! Runs until its team has been cut, then forbids that and checks that it has them all.
program solver
  use omp_lib
  implicit none
  interface
    subroutine usleep(microseconds) bind(c)
      integer(4), value :: microseconds
    end subroutine
  end interface
  integer :: streak = 0, most

  most = omp_get_max_threads()
  do while (streak < 4)
    streak = merge(streak + 1, 0, relax() < most)
  end do
  call omp_set_dynamic(.false.)
  do streak = 1, 8
    if (relax() /= most) error stop "cut"
  end do
  call omp_set_dynamic(.true._8)
  if (.not. omp_get_dynamic()) error stop "not passed on"

contains
  integer function relax()
    !$omp parallel
    !$omp master
    relax = omp_get_num_threads()
    call usleep(merge(14000, 4100, relax == most))
    !$omp end master
    !$omp end parallel
  end function
end program
