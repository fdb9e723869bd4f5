! Prints the status and message of each call that should fail.
program region_errors
    use prony
    implicit none
    character(20) :: padded = "padded"
    integer :: stat

    call prony_region_begin(padded)
    call prony_region_end("padded", stat)
    print "(i0)", stat
    call prony_region_end("never", stat)
    print "(i0, 1x, a)", stat, prony_last_error()
    call prony_region_begin(repeat("x", 500), stat)
    print "(i0, 1x, a)", stat, prony_last_error()
end program
