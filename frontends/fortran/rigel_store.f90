! The `rigel_store` module: checkpoints, as in rigel/store.h, with the `stat`, `file` and `line` of
! the `rigel` module. It is compiled apart from that, so only programs that use it need
! librigel-store.
module rigel_store
    use rigel_c
    use rigel_errors
    use rigel_elements
    use rigel_data, only: rigel_handle
    implicit none
    private
    public :: rigel_save, rigel_restore, rigel_checkpoint_open, rigel_checkpoint_close
    public :: rigel_checkpoint_name, rigel_checkpoint_find

    type, bind(C) :: c_item
        integer(c_size_t) :: size = 0
        type(c_ptr) :: name = c_null_ptr
        type(rigel_c_handle) :: handle = rigel_c_handle()
        type(c_ptr) :: ptr = c_null_ptr
        integer(c_size_t) :: bytes = 0
        integer(c_int) :: type = RIGEL_UNTYPED
    end type

    type, bind(C) :: c_save_request
        integer(c_size_t) :: size = 0
        type(c_ptr) :: items = c_null_ptr
        integer(c_size_t) :: count = 0
        type(c_ptr) :: done = c_null_ptr
        integer(c_size_t) :: memory = 0
    end type

    type, bind(C) :: c_item_info
        integer(c_size_t) :: size
        type(rigel_buffer) :: shape
        integer(c_int) :: type
        type(c_ptr) :: layout
    end type

    type, public :: rigel_item
        private
        type(c_item) :: c = c_item()
    end type

    type, public :: rigel_checkpoint
        type(c_ptr) :: c = c_null_ptr
    end type

    ! rigel_item(handle [, name]), or rigel_item(name, variable) for a real, an integer or a string.
    ! The item points to the variable, which must therefore be a TARGET.
    interface rigel_item
        module procedure item_of_handle, item_of_real32, item_of_real64, item_of_integer32, &
            item_of_integer64, item_of_text
    end interface

    interface
        integer(c_int) function c_save(path, request, request_size, item_size, file, line) &
            bind(C, name="rigel_save_at")
            import
            character(kind=c_char), intent(in) :: path(*)
            type(c_save_request), intent(in) :: request
            integer(c_size_t), value :: request_size, item_size
            type(c_ptr), value :: file
            integer(c_int), value :: line
        end function
        integer(c_int) function c_open(checkpoint, path) bind(C, name="rigel_checkpoint_open")
            import
            type(c_ptr), intent(out) :: checkpoint
            character(kind=c_char), intent(in) :: path(*)
        end function
        subroutine c_close(checkpoint) bind(C, name="rigel_checkpoint_close")
            import
            type(c_ptr), value :: checkpoint
        end subroutine
        pure type(c_ptr) function c_name(checkpoint, index) bind(C, name="rigel_checkpoint_name")
            import
            type(c_ptr), value :: checkpoint
            integer(c_size_t), value :: index
        end function
        integer(c_int) function c_find(checkpoint, name, info, size) &
            bind(C, name="rigel_checkpoint_find_sized")
            import
            type(c_ptr), value :: checkpoint
            character(kind=c_char), intent(in) :: name(*)
            type(c_item_info), intent(out) :: info
            integer(c_size_t), value :: size
        end function
        integer(c_int) function c_restore(checkpoint, items, count, item_size, file, line) &
            bind(C, name="rigel_restore_at")
            import
            type(c_ptr), value :: checkpoint, items
            integer(c_size_t), value :: count, item_size
            type(c_ptr), value :: file
            integer(c_int), value :: line
        end function
    end interface

contains

    recursive type(rigel_item) function item_of_handle(handle, name) result(item)
        type(rigel_handle), intent(in) :: handle
        character(*), intent(in), optional :: name

        item%c = c_item(name=kept(name), handle=handle%c)
    end function

    recursive type(c_item) function values(name, address, element)
        character(*), intent(in) :: name
        type(c_ptr), intent(in) :: address
        type(element_type), intent(in) :: element

        values = c_item(name=kept(name), ptr=address, bytes=element%size, &
            type=c_type_of(element%type))
    end function

    recursive type(rigel_item) function item_of_real32(name, variable) result(item)
        character(*), intent(in) :: name
        real(c_float), pointer, intent(in) :: variable

        item%c = values(name, c_loc(variable), element_of(variable))
    end function

    recursive type(rigel_item) function item_of_real64(name, variable) result(item)
        character(*), intent(in) :: name
        real(c_double), pointer, intent(in) :: variable

        item%c = values(name, c_loc(variable), element_of(variable))
    end function

    recursive type(rigel_item) function item_of_integer32(name, variable) result(item)
        character(*), intent(in) :: name
        integer(c_int32_t), pointer, intent(in) :: variable

        item%c = values(name, c_loc(variable), element_of(variable))
    end function

    recursive type(rigel_item) function item_of_integer64(name, variable) result(item)
        character(*), intent(in) :: name
        integer(c_int64_t), pointer, intent(in) :: variable

        item%c = values(name, c_loc(variable), element_of(variable))
    end function

    recursive type(rigel_item) function item_of_text(name, variable) result(item)
        character(*), intent(in) :: name
        character(*), pointer, intent(in) :: variable

        item%c = values(name, c_loc(variable), element_of(variable))
    end function

    recursive subroutine rigel_save(path, items, done, memory, stat, file, line)
        character(*), intent(in) :: path
        type(rigel_item), intent(in) :: items(:)
        type(rigel_event), intent(out), optional, target :: done
        integer(c_size_t), intent(in), optional :: memory
        integer, intent(out), optional :: stat
        character(*), intent(in), optional :: file
        integer, intent(in), optional :: line
        type(c_item), target :: listed(size(items) + 1) ! never empty, so that it has an address
        type(c_save_request) :: request

        listed(:size(items)) = items%c
        request = c_save_request(items=c_loc(listed), count=size(items, kind=c_size_t))
        if (present(done)) request%done = c_loc(done)
        if (present(memory)) request%memory = memory
        call report(c_save(trim(path)//c_null_char, request, c_sizeof(request), &
            c_sizeof(listed(1)), kept(file), given(line)), stat)
    end subroutine

    recursive subroutine rigel_checkpoint_open(checkpoint, path, stat)
        type(rigel_checkpoint), intent(out) :: checkpoint
        character(*), intent(in) :: path
        integer, intent(out), optional :: stat

        call report(c_open(checkpoint%c, trim(path)//c_null_char), stat)
    end subroutine

    recursive subroutine rigel_checkpoint_close(checkpoint)
        type(rigel_checkpoint), intent(inout) :: checkpoint

        call c_close(checkpoint%c)
        checkpoint%c = c_null_ptr
    end subroutine

    ! Items are numbered from 1. Past the last, the name is blank.
    recursive subroutine rigel_checkpoint_name(checkpoint, index, name)
        type(rigel_checkpoint), intent(in) :: checkpoint
        integer, intent(in) :: index
        character(*), intent(out) :: name
        type(c_ptr) :: text

        name = ""
        text = c_name(checkpoint%c, int(index - 1, c_size_t))
        if (c_associated(text)) call copy_text(text, name)
    end subroutine

    ! The item's extents are the `nx`, `ny` and `nz` of `shape`.
    recursive subroutine rigel_checkpoint_find(checkpoint, name, shape, stat)
        type(rigel_checkpoint), intent(in) :: checkpoint
        character(*), intent(in) :: name
        type(rigel_buffer), intent(out) :: shape
        integer, intent(out), optional :: stat
        type(c_item_info) :: info
        integer(c_int) :: status

        status = c_find(checkpoint%c, trim(name)//c_null_char, info, c_sizeof(info))
        if (status == RIGEL_OK) shape = info%shape
        call report(status, stat)
    end subroutine

    recursive subroutine rigel_restore(checkpoint, items, stat, file, line)
        type(rigel_checkpoint), intent(in) :: checkpoint
        type(rigel_item), intent(in) :: items(:)
        integer, intent(out), optional :: stat
        character(*), intent(in), optional :: file
        integer, intent(in), optional :: line
        type(c_item), target :: listed(size(items) + 1) ! never empty, so that it has an address

        listed(:size(items)) = items%c
        call report(c_restore(checkpoint%c, c_loc(listed), size(items, kind=c_size_t), &
            c_sizeof(listed(1)), kept(file), given(line)), stat)
    end subroutine
end module
