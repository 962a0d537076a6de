! The bodies, callbacks and reductions of cases.F90.
module bodies
    use, intrinsic :: iso_fortran_env
    use rigel
    implicit none

    type :: affine
        integer :: factor
        real(real64) :: offset
    end type

    ! As large as an affine.
    type :: interval
        real(real64) :: low, high
    end type

    type :: terms
        integer, allocatable :: values(:)
        character(:), allocatable :: word
    end type

    ! Sets what it points to to zero when it ends.
    type :: owner
        integer, pointer :: owned => null()
    contains
        final :: end_owner
    end type

    type :: outcome
        integer :: status = -1
        character(200) :: message = ""
    end type

contains

    recursive subroutine transform(task)
        type(rigel_call), intent(inout) :: task
        real(real64), pointer :: x(:, :, :)
        type(affine) :: by
        integer :: stat

        call rigel_argument(task, by, stat)
        if (stat == RIGEL_OK) call rigel_operand(task, 1, x, stat)
        if (stat == RIGEL_OK) x = x*by%factor + by%offset
    end subroutine

    recursive subroutine double_each_type(task)
        type(rigel_call), intent(inout) :: task
        real(real32), pointer :: r4
        real(real64), pointer :: r8(:)
        complex(real32), pointer :: c4(:, :)
        complex(real64), pointer :: c8(:, :, :)
        integer(int32), pointer :: i4(:)
        integer(int64), pointer :: i8(:, :)

        call rigel_operand(task, 1, r4)
        call rigel_operand(task, 2, r8)
        call rigel_operand(task, 3, c4)
        call rigel_operand(task, 4, c8)
        call rigel_operand(task, 5, i4)
        call rigel_operand(task, 6, i8)
        r4 = 2*r4
        r8 = 2*r8
        c4 = 2*c4
        c8 = 2*c8
        i4 = 2*i4
        i8 = 2*i8
    end subroutine

    ! Appends the argument, as a decimal digit, to every operand.
    recursive subroutine append(task)
        type(rigel_call), intent(inout) :: task
        integer, pointer :: x
        integer :: digit, i

        call rigel_argument(task, digit)
        do i = 1, size(task%data)
            call rigel_operand(task, i, x)
            x = 10*x + digit
        end do
    end subroutine

    ! Its operands are integers, but for each third one, which is real. It adds one to each.
    recursive subroutine count_up(task)
        type(rigel_call), intent(inout) :: task
        integer, pointer :: whole
        real, pointer :: fraction
        integer :: i, stat

        do i = 1, size(task%data)
            if (mod(i, 3) == 0) then
                call rigel_operand(task, i, fraction, stat)
                if (stat == RIGEL_OK) fraction = fraction + 1
            else
                call rigel_operand(task, i, whole, stat)
                if (stat == RIGEL_OK) whole = whole + 1
            end if
            if (stat /= RIGEL_OK) return
        end do
    end subroutine

    ! It reaches its operand through the buffer.
    recursive subroutine scale(task)
        type(rigel_call), intent(inout) :: task
        real, pointer :: x(:)
        real :: factor
        integer :: stat

        call rigel_argument(task, factor, stat)
        if (stat /= RIGEL_OK) return
        call rigel_pointer(task%data(1), x, stat)
        if (stat == RIGEL_OK) x = factor*x
        if (stat /= RIGEL_OK) call rigel_fail(task, rigel_error_message())
    end subroutine

    ! The second reading must not see what it did to the first.
    recursive subroutine add_terms(task)
        type(rigel_call), intent(inout) :: task
        integer, pointer :: x
        type(terms) :: given

        call rigel_argument(task, given)
        if (allocated(given%values)) given%values = 0
        call rigel_argument(task, given)
        call rigel_operand(task, 1, x)
        if (allocated(given%values)) x = x + sum(given%values) + index(given%word, "!")
    end subroutine

    recursive subroutine end_owner(self)
        type(owner), intent(inout) :: self

        if (associated(self%owned)) self%owned = 0
    end subroutine

    ! A call that the module refuses is no failure of a body that deals with it.
    recursive subroutine recover(task)
        type(rigel_call), intent(inout) :: task
        type(rigel_handle) :: handle
        integer :: stat

        call rigel_register_temporary(handle, [-1], 0, stat=stat)
        if (index(rigel_error_message(), "negative") == 0) call rigel_fail(task, "not refused")
    end subroutine

    recursive subroutine keep_largest(task)
        type(rigel_call), intent(inout) :: task
        integer, pointer :: x
        integer :: value

        call rigel_argument(task, value)
        call rigel_operand(task, 1, x)
        x = max(x, value)
    end subroutine

    recursive subroutine multiply(task)
        type(rigel_call), intent(inout) :: task
        integer, pointer :: x
        integer :: value

        call rigel_argument(task, value)
        call rigel_operand(task, 1, x)
        x = x*value
    end subroutine

    recursive subroutine start_product(task)
        type(rigel_call), intent(inout) :: task
        integer, pointer :: x

        call rigel_operand(task, 1, x)
        x = 1
    end subroutine

    recursive subroutine merge_products(task)
        type(rigel_call), intent(inout) :: task
        integer, pointer :: x, y

        call rigel_operand(task, 1, x)
        call rigel_operand(task, 2, y)
        x = x*y
    end subroutine

    recursive subroutine say_where(task)
        type(rigel_call), intent(inout) :: task
        integer, pointer :: place(:)

        call rigel_operand(task, 1, place)
        place = [task%worker, task%device]
    end subroutine

    recursive subroutine complain(task)
        type(rigel_call), intent(inout) :: task
        character(14) :: words

        call rigel_argument(task, words)
        call rigel_fail(task, words)
    end subroutine

    ! Submits from a worker, with a file name that is gone before the task runs.
    recursive subroutine spawn(task)
        type(rigel_call), intent(inout) :: task
        type(rigel_handle) :: handle
        character(20) :: file
        integer :: i

        call rigel_argument(task, handle)
        do i = 1, 50
            file = "spawn"//achar(64 + i)
            call rigel_submit(rigel_codelet(file, cpu=keep_largest), [rigel_commute(handle)], i, &
                file=file, line=i)
        end do
    end subroutine

    recursive subroutine record(status, arg)
        integer, intent(in) :: status
        class(*), intent(inout), optional :: arg

        if (.not. present(arg)) return
        select type (arg)
        type is (outcome)
            arg%status = status
            if (status /= RIGEL_OK) arg%message = rigel_error_message()
        end select
    end subroutine

    recursive subroutine set_to_one(buffer)
        type(rigel_buffer), intent(in) :: buffer
        integer, pointer :: x

        call rigel_pointer(buffer, x)
        x = 1
    end subroutine

    recursive subroutine combine_products(into, from)
        type(rigel_buffer), intent(in) :: into, from
        integer, pointer :: x, y

        call rigel_pointer(into, x)
        call rigel_pointer(from, y)
        x = x*y
    end subroutine
end module
