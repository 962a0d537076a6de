! The types of the buffers that a thread has been given: by a body, a reduction or a hold. A
! rigel_buffer is shared with C and has no room for a type, so rigel_pointer looks it up here.
module rigel_buffers
    use rigel_c
    use rigel_elements
    implicit none
    private
    public :: begin_use, end_use, note_hold, forget_hold, buffer_type

    ! Each thread has a list of these, newest first.
    type, public :: buffers_in_use
        type(rigel_buffer), pointer :: buffers(:) => null()
        type(signature) :: types = signature()
        type(rigel_c_handle) :: held = rigel_c_handle() ! zero unless it is for a hold
        type(c_ptr) :: next = c_null_ptr
    end type

contains

    ! Around a call of the program's procedure, during which `used` must stay where it is.
    recursive subroutine begin_use(used)
        type(buffers_in_use), intent(inout), target :: used
        type(c_ptr), pointer :: first

        call c_f_pointer(c_own_list(), first)
        used%next = first
        first = c_loc(used)
    end subroutine

    recursive subroutine end_use(used)
        type(buffers_in_use), intent(in) :: used
        type(c_ptr), pointer :: first

        call c_f_pointer(c_own_list(), first)
        first = used%next
    end subroutine

    recursive subroutine note_hold(handle, buffer, type)
        type(rigel_c_handle), intent(in) :: handle
        type(rigel_buffer), intent(in) :: buffer
        integer(type_kind), intent(in) :: type
        type(buffers_in_use), pointer :: used

        call forget_hold(handle) ! C may have released it
        allocate (used)
        allocate (used%buffers(1), source=buffer)
        used%types%operands = type
        used%held = handle
        call begin_use(used)
    end subroutine

    recursive subroutine forget_hold(handle)
        type(rigel_c_handle), intent(in) :: handle
        type(buffers_in_use), pointer :: used
        type(c_ptr), pointer :: link

        if (handle%generation == 0) return
        call c_f_pointer(c_own_list(), link)
        do while (c_associated(link))
            call c_f_pointer(link, used)
            if (used%held%index == handle%index .and. &
                used%held%generation == handle%generation) then
                link = used%next
                deallocate (used%buffers)
                deallocate (used)
                return
            end if
            link => used%next
        end do
    end subroutine

    ! Two handles may have the same memory. If one of them has the type of `mold`, that counts.
    ! A procedure sees only its own buffers: those further down are of bodies that wait for their
    ! children, and it is chance whether they are on this thread.
    recursive integer(type_kind) function buffer_type(buffer, mold) result(type)
        type(rigel_buffer), intent(in) :: buffer
        class(*), intent(in) :: mold
        type(buffers_in_use), pointer :: used
        type(c_ptr), pointer :: link
        integer :: i

        type = unknown_type
        call c_f_pointer(c_own_list(), link)
        do while (c_associated(link))
            call c_f_pointer(link, used)
            do i = 1, size(used%buffers)
                if (.not. c_associated(used%buffers(i)%ptr, buffer%ptr)) cycle
                type = operand_type(used%types, i)
                if (is_of_type(mold, type)) return
            end do
            if (used%held%generation == 0) return
            link => used%next
        end do
    end function
end module
