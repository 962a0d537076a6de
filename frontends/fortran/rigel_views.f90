! Turns a buffer into what a Fortran pointer needs, and checks that the pointer suits the data.
module rigel_views
    use rigel_c
    use rigel_errors
    use rigel_elements
    use rigel_buffers
    use rigel_data, only: rigel_handle, nowhere
    use rigel_tasks, only: rigel_call, refuse_in_body, type_of_operand
    implicit none
    private
    public :: rigel_acquire, rigel_acquire_for, view_buffer, view_operand, view_hold

    ! The data is frame(:last(1), :last(2):step, :last(3)), of an array with the shape `frame`.
    type, public :: view
        type(c_ptr) :: ptr = c_null_ptr ! null after a failure
        integer(c_size_t) :: frame(3) = 0, last(3) = 0, step = 1
    end type

    interface rigel_acquire
        module procedure acquire_buffer
    end interface

    interface rigel_acquire_for
        module procedure acquire_buffer_for
    end interface

contains

    ! Without a pointer: the program uses its own array, or `buffer`.
    recursive subroutine acquire_buffer(handle, mode, buffer, stat, file, line)
        type(rigel_handle), intent(in) :: handle
        integer, intent(in) :: mode
        type(rigel_buffer), intent(out), optional :: buffer
        integer, intent(out), optional :: stat
        character(*), intent(in), optional :: file
        integer, intent(in), optional :: line

        call acquire_buffer_for(handle, mode, buffer, RIGEL_NO_LIMIT, stat, file, line)
    end subroutine

    recursive subroutine acquire_buffer_for(handle, mode, buffer, seconds, stat, file, line)
        type(rigel_handle), intent(in) :: handle
        integer, intent(in) :: mode
        type(rigel_buffer), intent(out), optional :: buffer
        real(c_double), intent(in) :: seconds
        integer, intent(out), optional :: stat
        character(*), intent(in), optional :: file
        integer, intent(in), optional :: line
        type(rigel_buffer) :: held
        integer(c_int) :: status

        status = hold(handle, mode, held, seconds, file, line)
        call report(status, stat)
        if (.not. present(buffer)) return
        buffer = held
        if (status == RIGEL_OK) call note_hold(handle%c, held, handle%element%type)
    end subroutine

    recursive integer(c_int) function hold(handle, mode, buffer, seconds, file, line) result(status)
        type(rigel_handle), intent(in) :: handle
        integer, intent(in) :: mode
        type(rigel_buffer), intent(inout) :: buffer
        real(c_double), intent(in) :: seconds
        character(*), intent(in), optional :: file
        integer, intent(in), optional :: line

        if (seconds >= RIGEL_NO_LIMIT) then
            status = c_acquire(handle%c, given(mode), buffer, kept(file), given(line))
        else
            status = c_acquire_for(handle%c, given(mode), buffer, seconds, kept(file), given(line))
        end if
    end function

    recursive type(view) function view_buffer(buffer, rank, mold, stat) result(found)
        type(rigel_buffer), intent(in) :: buffer
        integer, intent(in) :: rank
        class(*), intent(in) :: mold
        integer, intent(out), optional :: stat
        character(message_length) :: cause

        if (suits(buffer, buffer_type(buffer, mold), rank, mold, found, cause)) then
            call report(RIGEL_OK, stat)
        else
            call refuse(RIGEL_EINVAL, "rigel_pointer", cause, stat)
        end if
    end function

    recursive type(view) function view_operand(task, number, rank, mold, stat) result(found)
        type(rigel_call), intent(inout) :: task
        integer, intent(in) :: number, rank
        class(*), intent(in) :: mold
        integer, intent(out), optional :: stat
        character(message_length) :: cause
        character(32) :: caller

        if (number < 1 .or. number > size(task%data)) then
            write (cause, "(a, i0, a)") "the task has ", size(task%data), ", numbered from 1"
        else if (suits(task%data(number), type_of_operand(task, number), rank, mold, found, &
            cause)) then
            call report(RIGEL_OK, stat)
            return
        end if
        write (caller, "(a, i0)") "rigel_operand ", number
        call refuse_in_body(task, trim(caller), cause, stat)
    end function

    recursive function view_hold(handle, mode, rank, mold, seconds, stat, file, line) result(found)
        type(rigel_handle), intent(in) :: handle
        integer, intent(in) :: mode, rank
        class(*), intent(in) :: mold
        real(c_double), intent(in) :: seconds
        integer, intent(out), optional :: stat
        character(*), intent(in), optional :: file
        integer, intent(in), optional :: line
        character(message_length) :: cause
        type(view) :: found
        type(rigel_buffer) :: buffer
        integer(c_int) :: status

        ! What the handle knows is checked first, since a write hold drops the old contents.
        if (handle%rank > rank) then
            write (cause, "(2(a, i0))") "the data has rank ", handle%rank, &
                ", and the pointer has rank ", rank
        else if (.not. is_of_type(mold, handle%element%type)) then
            cause = mismatch("data", handle%element%type, "pointer", mold)
        else if (all(handle%element%size /= [0_c_size_t, size_of(mold)])) then
            cause = sizes_differ(handle%element%size, mold)
        else
            status = hold(handle, mode, buffer, seconds, file, line)
            call report(status, stat)
            if (status /= RIGEL_OK) return
            if (suits(buffer, handle%element%type, rank, mold, found, cause)) return
            status = c_release(handle%c, kept(file), given(line))
        end if
        call refuse(RIGEL_EINVAL, "rigel_acquire"//trim(merge("    ", "_for", &
            seconds >= RIGEL_NO_LIMIT)), cause, stat, file, line)
    end function

    recursive function sizes_differ(element_size, mold) result(cause)
        integer(c_size_t), intent(in) :: element_size
        class(*), intent(in) :: mold
        character(128) :: cause

        write (cause, "(2(a, i0))") "the data's elements have ", element_size, &
            " bytes, and the pointer's have ", size_of(mold)
    end function

    ! For data of that type, and a pointer of that rank to elements like `mold`. Fills `found`, or
    ! else `cause`.
    recursive logical function suits(buffer, type, rank, mold, found, cause)
        type(rigel_buffer), intent(in) :: buffer
        integer(type_kind), intent(in) :: type
        integer, intent(in) :: rank
        class(*), intent(in) :: mold
        type(view), intent(out) :: found
        character(*), intent(inout) :: cause
        integer(c_size_t) :: extents(3), ldy, ldz, rows

        extents = [buffer%nx, buffer%ny, buffer%nz]
        ldy = max(buffer%nx, 1_c_size_t)
        if (buffer%ny > 1) ldy = max(ldy, buffer%ldy)
        ldz = ldy*max(buffer%ny, 1_c_size_t)
        if (buffer%nz > 1 .and. buffer%ldz > 0) ldz = buffer%ldz
        if (buffer%ny <= 1) ldy = ldz
        rows = common_divisor(ldy, ldz) ! less than ldy for a section such as a(:, ::2, :)

        suits = .false.
        if (buffer%element_size /= size_of(mold)) then
            cause = sizes_differ(buffer%element_size, mold)
        else if (.not. is_of_type(mold, type)) then
            cause = mismatch("data", type, "pointer", mold)
        else if (any(extents(rank + 1:) /= 1)) then
            write (cause, "(4(a, i0))") "the data is ", buffer%nx, " x ", buffer%ny, " x ", &
                buffer%nz, ", and the pointer has rank ", rank
        else if (rows < buffer%nx) then
            cause = "no Fortran array has the data's strides; use its rigel_buffer"
        else
            suits = .true.
            found%ptr = buffer%ptr
            if (any(extents == 0)) found%ptr = c_loc(nowhere)
            found%step = ldy/rows
            found%frame = [rows, ldz/rows, buffer%nz]
            found%last = [buffer%nx, (buffer%ny - 1)*found%step + 1, buffer%nz]
        end if
    end function

    pure recursive function common_divisor(a, b) result(divisor)
        integer(c_size_t), intent(in) :: a, b
        integer(c_size_t) :: divisor

        divisor = a
        if (mod(b, a) /= 0) divisor = common_divisor(mod(b, a), a)
    end function
end module
