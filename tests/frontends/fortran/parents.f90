! The bodies of cases.F90 that submit children.
module parents
    use bodies
    implicit none

    ! Each generation submits the next with one value fewer.
    type :: chain
        type(rigel_handle) :: total
        integer, allocatable :: values(:)
        logical :: waits
    end type

contains

    recursive subroutine merge_sort(task)
        type(rigel_call), intent(inout) :: task
        type(rigel_handle) :: whole, halves(2)
        integer, pointer :: x(:)
        integer, allocatable :: left(:)
        integer :: i, j, stat

        call rigel_operand(task, 1, x)
        if (size(x) < 2) return
        call rigel_argument(task, whole)
        call rigel_partition(whole, halves)
        do i = 1, 2
            call rigel_submit(rigel_codelet("sort", cpu=merge_sort), [rigel_rw(halves(i))], &
                halves(i))
        end do
        call rigel_wait_children(stat)
        if (stat /= RIGEL_OK) return
        call rigel_unpartition(halves(1))

        allocate (left, source=x(:(size(x) + 1)/2))
        j = size(left) + 1
        do i = 1, size(left)
            do while (j <= size(x))
                if (x(j) >= left(i)) exit
                x(i + j - size(left) - 1) = x(j)
                j = j + 1
            end do
            x(i + j - size(left) - 1) = left(i)
        end do
    end subroutine

    recursive subroutine fibonacci(task)
        type(rigel_call), intent(inout) :: task
        type(rigel_handle) :: h(2)
        integer, target :: earlier(2)
        integer, pointer :: x
        integer :: n, i

        call rigel_argument(task, n)
        call rigel_operand(task, 1, x)
        x = n
        if (n < 2) return
        do i = 1, 2
            call rigel_register(h(i), earlier(i))
            call rigel_submit(rigel_codelet("fibonacci", cpu=fibonacci), [rigel_w(h(i))], n - i)
        end do
        call rigel_unregister(h(1))
        call rigel_unregister(h(2))
        x = sum(earlier)
    end subroutine

    ! Appends the values to the total as digits: the last one first if it waits, and else the first.
    recursive subroutine append_all(task)
        type(rigel_call), intent(inout) :: task
        type(chain) :: given, rest
        type(rigel_codelet) :: appending

        call rigel_argument(task, given)
        if (size(given%values) == 0) return
        appending = rigel_codelet("append", cpu=append)
        if (.not. given%waits) &
            call rigel_submit(appending, [rigel_rw(given%total)], given%values(1))
        rest = given
        rest%values = given%values(2:)
        call rigel_submit(rigel_codelet("all", cpu=append_all), [rigel_rw(given%total)], rest)
        rest%values = 0
        if (.not. given%waits) return
        call rigel_wait_children()
        given%values = 0
        call rigel_argument(task, given)
        call rigel_submit(appending, [rigel_rw(given%total)], given%values(1))
    end subroutine

    recursive subroutine have_failing_child(task)
        type(rigel_call), intent(inout) :: task
        type(outcome), target :: seen
        logical :: waits
        integer :: stat

        call rigel_argument(task, waits)
        if (.not. waits) then
            call rigel_submit(rigel_codelet("pivot", cpu=complain), arg="negative pivot")
            return
        end if
        call rigel_submit(rigel_codelet("pivot", cpu=complain), arg="negative pivot", &
            callback=record, callback_arg=seen)
        call rigel_wait_children(stat)
        if (stat /= RIGEL_ETASK .or. index(rigel_error_message(), "negative pivot") == 0) &
            error stop "the wait did not return the child's failure"
        if (seen%status /= RIGEL_ETASK) error stop "the wait returned before the child's callback"
    end subroutine

    ! Its operand is real. It lends the same memory as integers to a child that wants reals.
    recursive subroutine lend_as_integers(task)
        type(rigel_call), intent(inout) :: task
        type(rigel_handle) :: h
        integer, pointer :: wholes(:)
        real, pointer :: fractions(:)
        integer :: stat

        call rigel_register(h, task%data(1), mold=0)
        call rigel_submit(rigel_codelet("scale", cpu=scale), [rigel_r(h)], 2.0, on=RIGEL_ON_CPU)
        call rigel_wait_children(stat)
        call rigel_unregister_async(h)
        call rigel_pointer(task%data(1), fractions)
        call rigel_pointer(task%data(1), wholes, stat)
        if (stat /= RIGEL_EINVAL) error stop "the parent has taken on its child's types"
    end subroutine

    recursive subroutine append_one_later(task)
        type(rigel_call), intent(inout) :: task
        type(rigel_handle) :: h

        call rigel_argument(task, h)
        call rigel_submit(rigel_codelet("append", cpu=append), [rigel_rw(h)], 1)
    end subroutine

    recursive subroutine say_cores(task)
        type(rigel_call), intent(inout) :: task
        integer, pointer :: x

        call rigel_operand(task, 1, x)
        x = merge(-1, task%cores, task%worker == -1)
    end subroutine
end module
