! The body of one module for each type of element; rigel.F90 defines which.
    use rigel_c
    use rigel_data, only: rigel_handle, register_array
    use rigel_tasks, only: rigel_call
    use rigel_views, only: view, view_buffer, view_operand, view_hold
    implicit none
    private
    public :: rigel_register, rigel_acquire, rigel_acquire_for, rigel_operand, rigel_pointer

    ELEMENT, parameter :: mold = 0

    ! `x` is a POINTER so that the compiler takes only a TARGET, and passes a section in place.
    ! It is ASYNCHRONOUS so that gfortran refuses a vector subscript, which it would copy.
    interface rigel_register
        module procedure register_0, register_1, register_2, register_3
    end interface

    ! These four give a pointer with lower bounds of 1, or a null one after a failure.
    interface rigel_acquire
        module procedure acquire_0, acquire_1, acquire_2, acquire_3
    end interface

    interface rigel_acquire_for
        module procedure acquire_for_0, acquire_for_1, acquire_for_2, acquire_for_3
    end interface

    interface rigel_operand
        module procedure operand_0, operand_1, operand_2, operand_3
    end interface

    interface rigel_pointer
        module procedure pointer_0, pointer_1, pointer_2, pointer_3
    end interface

contains

    recursive subroutine register_0(handle, x, name, stat, file, line)
        type(rigel_handle), intent(out) :: handle
        ELEMENT, pointer, intent(in), asynchronous :: x
        character(*), intent(in), optional :: name
        integer, intent(out), optional :: stat
        character(*), intent(in), optional :: file
        integer, intent(in), optional :: line
        ELEMENT, pointer :: whole(:)

        whole => null()
        if (associated(x)) call c_f_pointer(c_loc(x), whole, [1])
        call register_1(handle, whole, name, stat, file, line)
    end subroutine

    recursive subroutine register_1(handle, x, name, stat, file, line)
        type(rigel_handle), intent(out) :: handle
        ELEMENT, pointer, intent(in), asynchronous :: x(:)
        character(*), intent(in), optional :: name
        integer, intent(out), optional :: stat
        character(*), intent(in), optional :: file
        integer, intent(in), optional :: line
        type(c_ptr) :: places(0:3)
        integer(c_size_t) :: n(3), i

        places = c_null_ptr
        n = -1
        if (associated(x)) n = [size(x, kind=c_size_t), 1_c_size_t, 1_c_size_t]
        if (all(n > 0)) then
            i = lbound(x, 1, c_size_t)
            places(0) = c_loc(x(i))
            if (n(1) > 1) places(1) = c_loc(x(i + 1))
        end if
        call register_array(handle, places, n, mold, name, stat, file, line)
    end subroutine

    recursive subroutine register_2(handle, x, name, stat, file, line)
        type(rigel_handle), intent(out) :: handle
        ELEMENT, pointer, intent(in), asynchronous :: x(:, :)
        character(*), intent(in), optional :: name
        integer, intent(out), optional :: stat
        character(*), intent(in), optional :: file
        integer, intent(in), optional :: line
        type(c_ptr) :: places(0:3)
        integer(c_size_t) :: n(3), i, j

        places = c_null_ptr
        n = -1
        if (associated(x)) n = [shape(x, c_size_t), 1_c_size_t]
        if (all(n > 0)) then
            i = lbound(x, 1, c_size_t)
            j = lbound(x, 2, c_size_t)
            places(0) = c_loc(x(i, j))
            if (n(1) > 1) places(1) = c_loc(x(i + 1, j))
            if (n(2) > 1) places(2) = c_loc(x(i, j + 1))
        end if
        call register_array(handle, places, n, mold, name, stat, file, line)
    end subroutine

    recursive subroutine register_3(handle, x, name, stat, file, line)
        type(rigel_handle), intent(out) :: handle
        ELEMENT, pointer, intent(in), asynchronous :: x(:, :, :)
        character(*), intent(in), optional :: name
        integer, intent(out), optional :: stat
        character(*), intent(in), optional :: file
        integer, intent(in), optional :: line
        type(c_ptr) :: places(0:3)
        integer(c_size_t) :: n(3), i, j, k

        places = c_null_ptr
        n = -1
        if (associated(x)) n = shape(x, c_size_t)
        if (all(n > 0)) then
            i = lbound(x, 1, c_size_t)
            j = lbound(x, 2, c_size_t)
            k = lbound(x, 3, c_size_t)
            places(0) = c_loc(x(i, j, k))
            if (n(1) > 1) places(1) = c_loc(x(i + 1, j, k))
            if (n(2) > 1) places(2) = c_loc(x(i, j + 1, k))
            if (n(3) > 1) places(3) = c_loc(x(i, j, k + 1))
        end if
        call register_array(handle, places, n, mold, name, stat, file, line)
    end subroutine

    recursive subroutine acquire_0(handle, mode, x, stat, file, line)
        type(rigel_handle), intent(in) :: handle
        integer, intent(in) :: mode
        ELEMENT, pointer, intent(out) :: x
        integer, intent(out), optional :: stat
        character(*), intent(in), optional :: file
        integer, intent(in), optional :: line

        call point_0(x, view_hold(handle, mode, 0, mold, RIGEL_NO_LIMIT, stat, file, line))
    end subroutine

    recursive subroutine acquire_1(handle, mode, x, stat, file, line)
        type(rigel_handle), intent(in) :: handle
        integer, intent(in) :: mode
        ELEMENT, pointer, intent(out) :: x(:)
        integer, intent(out), optional :: stat
        character(*), intent(in), optional :: file
        integer, intent(in), optional :: line

        call point_1(x, view_hold(handle, mode, 1, mold, RIGEL_NO_LIMIT, stat, file, line))
    end subroutine

    recursive subroutine acquire_2(handle, mode, x, stat, file, line)
        type(rigel_handle), intent(in) :: handle
        integer, intent(in) :: mode
        ELEMENT, pointer, intent(out) :: x(:, :)
        integer, intent(out), optional :: stat
        character(*), intent(in), optional :: file
        integer, intent(in), optional :: line

        call point_2(x, view_hold(handle, mode, 2, mold, RIGEL_NO_LIMIT, stat, file, line))
    end subroutine

    recursive subroutine acquire_3(handle, mode, x, stat, file, line)
        type(rigel_handle), intent(in) :: handle
        integer, intent(in) :: mode
        ELEMENT, pointer, intent(out) :: x(:, :, :)
        integer, intent(out), optional :: stat
        character(*), intent(in), optional :: file
        integer, intent(in), optional :: line

        call point_3(x, view_hold(handle, mode, 3, mold, RIGEL_NO_LIMIT, stat, file, line))
    end subroutine

    recursive subroutine acquire_for_0(handle, mode, x, seconds, stat, file, line)
        type(rigel_handle), intent(in) :: handle
        integer, intent(in) :: mode
        ELEMENT, pointer, intent(out) :: x
        real(c_double), intent(in) :: seconds
        integer, intent(out), optional :: stat
        character(*), intent(in), optional :: file
        integer, intent(in), optional :: line

        call point_0(x, view_hold(handle, mode, 0, mold, seconds, stat, file, line))
    end subroutine

    recursive subroutine acquire_for_1(handle, mode, x, seconds, stat, file, line)
        type(rigel_handle), intent(in) :: handle
        integer, intent(in) :: mode
        ELEMENT, pointer, intent(out) :: x(:)
        real(c_double), intent(in) :: seconds
        integer, intent(out), optional :: stat
        character(*), intent(in), optional :: file
        integer, intent(in), optional :: line

        call point_1(x, view_hold(handle, mode, 1, mold, seconds, stat, file, line))
    end subroutine

    recursive subroutine acquire_for_2(handle, mode, x, seconds, stat, file, line)
        type(rigel_handle), intent(in) :: handle
        integer, intent(in) :: mode
        ELEMENT, pointer, intent(out) :: x(:, :)
        real(c_double), intent(in) :: seconds
        integer, intent(out), optional :: stat
        character(*), intent(in), optional :: file
        integer, intent(in), optional :: line

        call point_2(x, view_hold(handle, mode, 2, mold, seconds, stat, file, line))
    end subroutine

    recursive subroutine acquire_for_3(handle, mode, x, seconds, stat, file, line)
        type(rigel_handle), intent(in) :: handle
        integer, intent(in) :: mode
        ELEMENT, pointer, intent(out) :: x(:, :, :)
        real(c_double), intent(in) :: seconds
        integer, intent(out), optional :: stat
        character(*), intent(in), optional :: file
        integer, intent(in), optional :: line

        call point_3(x, view_hold(handle, mode, 3, mold, seconds, stat, file, line))
    end subroutine

    recursive subroutine operand_0(task, number, x, stat)
        type(rigel_call), intent(inout) :: task
        integer, intent(in) :: number
        ELEMENT, pointer, intent(out) :: x
        integer, intent(out), optional :: stat

        call point_0(x, view_operand(task, number, 0, mold, stat))
    end subroutine

    recursive subroutine operand_1(task, number, x, stat)
        type(rigel_call), intent(inout) :: task
        integer, intent(in) :: number
        ELEMENT, pointer, intent(out) :: x(:)
        integer, intent(out), optional :: stat

        call point_1(x, view_operand(task, number, 1, mold, stat))
    end subroutine

    recursive subroutine operand_2(task, number, x, stat)
        type(rigel_call), intent(inout) :: task
        integer, intent(in) :: number
        ELEMENT, pointer, intent(out) :: x(:, :)
        integer, intent(out), optional :: stat

        call point_2(x, view_operand(task, number, 2, mold, stat))
    end subroutine

    recursive subroutine operand_3(task, number, x, stat)
        type(rigel_call), intent(inout) :: task
        integer, intent(in) :: number
        ELEMENT, pointer, intent(out) :: x(:, :, :)
        integer, intent(out), optional :: stat

        call point_3(x, view_operand(task, number, 3, mold, stat))
    end subroutine

    recursive subroutine pointer_0(buffer, x, stat)
        type(rigel_buffer), intent(in) :: buffer
        ELEMENT, pointer, intent(out) :: x
        integer, intent(out), optional :: stat

        call point_0(x, view_buffer(buffer, 0, mold, stat))
    end subroutine

    recursive subroutine pointer_1(buffer, x, stat)
        type(rigel_buffer), intent(in) :: buffer
        ELEMENT, pointer, intent(out) :: x(:)
        integer, intent(out), optional :: stat

        call point_1(x, view_buffer(buffer, 1, mold, stat))
    end subroutine

    recursive subroutine pointer_2(buffer, x, stat)
        type(rigel_buffer), intent(in) :: buffer
        ELEMENT, pointer, intent(out) :: x(:, :)
        integer, intent(out), optional :: stat

        call point_2(x, view_buffer(buffer, 2, mold, stat))
    end subroutine

    recursive subroutine pointer_3(buffer, x, stat)
        type(rigel_buffer), intent(in) :: buffer
        ELEMENT, pointer, intent(out) :: x(:, :, :)
        integer, intent(out), optional :: stat

        call point_3(x, view_buffer(buffer, 3, mold, stat))
    end subroutine

    recursive subroutine point_0(x, at)
        ELEMENT, pointer, intent(out) :: x
        type(view), intent(in) :: at

        x => null()
        if (c_associated(at%ptr)) call c_f_pointer(at%ptr, x)
    end subroutine

    recursive subroutine point_1(x, at)
        ELEMENT, pointer, intent(out) :: x(:)
        type(view), intent(in) :: at

        x => null()
        if (c_associated(at%ptr)) call c_f_pointer(at%ptr, x, at%last(:1))
    end subroutine

    recursive subroutine point_2(x, at)
        ELEMENT, pointer, intent(out) :: x(:, :)
        type(view), intent(in) :: at
        ELEMENT, pointer :: frame(:, :)

        x => null()
        if (.not. c_associated(at%ptr)) return
        call c_f_pointer(at%ptr, frame, at%frame(:2))
        x => frame(:at%last(1), :at%last(2):at%step)
    end subroutine

    recursive subroutine point_3(x, at)
        ELEMENT, pointer, intent(out) :: x(:, :, :)
        type(view), intent(in) :: at
        ELEMENT, pointer :: frame(:, :, :)

        x => null()
        if (.not. c_associated(at%ptr)) return
        call c_f_pointer(at%ptr, frame, at%frame)
        x => frame(:at%last(1), :at%last(2):at%step, :)
    end subroutine
#undef ELEMENT
