! Measures the steps of a Jacobi solver for the heat equation, by thread.
!
!     gfortran -O2 -fopenmp $(pkg-config --variable=includedir prony)/prony/prony.f90 heat.f90 \
!         $(pkg-config --libs prony) -o heat
program heat
    use, intrinsic :: iso_fortran_env, only: real64
    use prony
    implicit none

    integer, parameter :: n = 400, steps = 50
    real(real64), allocatable :: old(:, :), new(:, :)
    type(prony_regions) :: regions
    integer :: step, j

    allocate (old(0:n + 1, 0:n + 1), source=0.0_real64)
    old(0, :) = 100
    allocate (new, source=old)

    call prony_region_begin("solve")
    do step = 1, steps
        !$omp parallel
        call prony_region_begin("stencil")
        !$omp do
        do j = 1, n
            new(1:n, j) = (old(:n - 1, j) + old(2:, j) + old(1:n, j - 1) + old(1:n, j + 1))/4
        end do
        !$omp end do nowait
        call prony_region_end("stencil")
        !$omp end parallel

        call prony_region_begin("copy")
        old = new
        call prony_region_end("copy")
    end do
    call prony_region_end("solve")

    call prony_regions_read(regions)
    write (*, "(a)", advance="no") prony_regions_table(regions)
    print "(a, f0.4)", "temperature near the edge: ", old(3, n/2)
    print "(a, f5.1, a)", "copying took", 100*prony_regions_value(regions, "solve/copy", "time_s") &
        /prony_regions_value(regions, "", "time_s"), "% of the run"
    call prony_regions_free(regions)
end program
