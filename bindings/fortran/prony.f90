! Regions for Fortran 2008, over prony/region.h. Compile this file with the program, since a .mod
! file works only with the compiler that wrote it.
!
!     use prony
!     call prony_region_begin("solve")
!     call solve()
!     call prony_region_end("solve")
!
! Trailing blanks in names are ignored. Each optional `stat` gets 0 or a negative errno.
module prony
    use, intrinsic :: iso_c_binding
    implicit none
    private

    public :: prony_region_begin, prony_region_end, prony_last_error
    public :: prony_regions, prony_regions_read, prony_regions_free
    public :: prony_regions_value, prony_regions_table

    ! A snapshot of the results.
    type :: prony_regions
        private
        type(c_ptr) :: handle = c_null_ptr
    end type

    ! One more than the longest valid name, so that the library still refuses a longer one.
    integer, parameter :: max_name = 101

    interface
        integer(c_int) function c_begin(name) bind(c, name="prony_region_begin")
            import
            character(kind=c_char), intent(in) :: name(*)
        end function

        integer(c_int) function c_end(name) bind(c, name="prony_region_end")
            import
            character(kind=c_char), intent(in) :: name(*)
        end function

        integer(c_int) function c_read(regions) bind(c, name="prony_regions_read")
            import
            type(c_ptr), intent(out) :: regions
        end function

        subroutine c_free_regions(regions) bind(c, name="prony_regions_free")
            import
            type(c_ptr), value :: regions
        end subroutine

        real(c_double) function c_value(regions, path, meter) bind(c, name="prony_regions_value")
            import
            type(c_ptr), value :: regions, path
            character(kind=c_char), intent(in) :: meter(*)
        end function

        type(c_ptr) function c_table(regions) bind(c, name="prony_regions_table")
            import
            type(c_ptr), value :: regions
        end function

        type(c_ptr) function c_last_error() bind(c, name="prony_last_error")
            import
        end function

        integer(c_size_t) function c_strlen(text) bind(c, name="strlen")
            import
            type(c_ptr), value :: text
        end function

        subroutine c_free(memory) bind(c, name="free")
            import
            type(c_ptr), value :: memory
        end subroutine
    end interface

contains

    ! Concatenation would allocate at every edge. Recursive procedures keep their variables on the
    ! stack whatever the compiler's options are, so threads can call them.
    recursive subroutine terminate(name, buffer)
        character(*), intent(in) :: name
        character(max_name + 1, kind=c_char), intent(out) :: buffer
        integer :: length
        length = min(len_trim(name), max_name)
        buffer(:length) = name(:length)
        buffer(length + 1:length + 1) = c_null_char
    end subroutine

    recursive subroutine prony_region_begin(name, stat)
        character(*), intent(in) :: name
        integer, intent(out), optional :: stat
        character(max_name + 1, kind=c_char) :: buffer
        integer :: status
        call terminate(name, buffer)
        status = c_begin(buffer)
        if (present(stat)) stat = status
    end subroutine

    recursive subroutine prony_region_end(name, stat)
        character(*), intent(in) :: name
        integer, intent(out), optional :: stat
        character(max_name + 1, kind=c_char) :: buffer
        integer :: status
        call terminate(name, buffer)
        status = c_end(buffer)
        if (present(stat)) stat = status
    end subroutine

    ! Replaces any snapshot that `regions` holds.
    subroutine prony_regions_read(regions, stat)
        type(prony_regions), intent(inout) :: regions
        integer, intent(out), optional :: stat
        integer :: status
        call prony_regions_free(regions)
        status = c_read(regions%handle)
        if (present(stat)) stat = status
    end subroutine

    subroutine prony_regions_free(regions)
        type(prony_regions), intent(inout) :: regions
        call c_free_regions(regions%handle)
        regions%handle = c_null_ptr
    end subroutine

    ! One meter of a region, or of the whole run if `path` is blank. NaN if it is unknown.
    real(c_double) function prony_regions_value(regions, path, meter)
        type(prony_regions), intent(in) :: regions
        character(*), intent(in) :: path, meter
        character(len_trim(path) + 1, kind=c_char), target :: c_path
        type(c_ptr) :: address
        c_path = trim(path)//c_null_char
        address = c_null_ptr
        if (len_trim(path) > 0) address = c_loc(c_path(1:1))
        prony_regions_value = c_value(regions%handle, address, trim(meter)//c_null_char)
    end function

    ! The results as lines of text.
    function prony_regions_table(regions) result(table)
        type(prony_regions), intent(in) :: regions
        character(:), allocatable :: table
        type(c_ptr) :: address
        address = c_table(regions%handle)
        call copy_text(address, table)
        call c_free(address)
    end function

    ! Describes the calling thread's last failed call.
    function prony_last_error() result(message)
        character(:), allocatable :: message
        call copy_text(c_last_error(), message)
    end function

    subroutine copy_text(address, text)
        type(c_ptr), intent(in) :: address
        character(:), allocatable, intent(out) :: text
        character(kind=c_char), pointer :: characters(:)
        text = ""
        if (.not. c_associated(address)) return
        call c_f_pointer(address, characters, [c_strlen(address)])
        text = transfer(characters, repeat(" ", size(characters)))
    end subroutine

end module
