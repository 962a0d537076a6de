! Scopes: groups of tasks that are awaited and cancelled apart from all others.
module rigel_scopes
    use rigel_c
    use rigel_errors
    implicit none
    private
    public :: rigel_scope_create, rigel_scope_wait, rigel_scope_wait_for, rigel_scope_cancel
    public :: rigel_scope_free

contains

    ! `workers` are numbered from 0. Without them, the tasks may run on all.
    recursive subroutine rigel_scope_create(scope, name, workers, stat, file, line)
        type(rigel_scope), intent(out) :: scope
        character(*), intent(in), optional :: name
        integer, intent(in), optional :: workers(:)
        integer, intent(out), optional :: stat
        character(*), intent(in), optional :: file
        integer, intent(in), optional :: line
        character(kind=c_char, len=message_length), target :: room
        integer(c_int), allocatable, target :: listed(:)
        type(c_ptr) :: first
        integer(c_size_t) :: count

        first = c_null_ptr
        count = 0
        if (present(workers)) then
            count = size(workers)
            if (count == 0) then
                call refuse(RIGEL_EINVAL, "rigel_scope_create", &
                    "the list of workers is empty; for all, leave it out", stat, file, line)
                return
            end if
            allocate (listed(count), source=int(workers, c_int))
            first = c_loc(listed)
        end if
        call report(c_scope_create(scope, lent(name, room), first, count, kept(file), &
            given(line)), stat)
    end subroutine

    recursive subroutine rigel_scope_wait(scope, stat, file, line)
        type(rigel_scope), intent(in) :: scope
        integer, intent(out), optional :: stat
        character(*), intent(in), optional :: file
        integer, intent(in), optional :: line

        call rigel_scope_wait_for(scope, RIGEL_NO_LIMIT, stat, file, line)
    end subroutine

    recursive subroutine rigel_scope_wait_for(scope, seconds, stat, file, line)
        type(rigel_scope), intent(in) :: scope
        real(c_double), intent(in) :: seconds
        integer, intent(out), optional :: stat
        character(*), intent(in), optional :: file
        integer, intent(in), optional :: line

        call report(c_scope_wait_for(scope, seconds, kept(file), given(line)), stat)
    end subroutine

    recursive subroutine rigel_scope_cancel(scope, stat, file, line)
        type(rigel_scope), intent(in) :: scope
        integer, intent(out), optional :: stat
        character(*), intent(in), optional :: file
        integer, intent(in), optional :: line

        call report(c_scope_cancel(scope, kept(file), given(line)), stat)
    end subroutine

    recursive subroutine rigel_scope_free(scope, stat, file, line)
        type(rigel_scope), intent(in) :: scope
        integer, intent(out), optional :: stat
        character(*), intent(in), optional :: file
        integer, intent(in), optional :: line

        call report(c_scope_free(scope, kept(file), given(line)), stat)
    end subroutine
end module
