! Handles: registering, partitions, reductions, and the calls that take a handle alone.
module rigel_data
    use rigel_c
    use rigel_errors
    use rigel_elements
    use rigel_buffers
    implicit none
    private
    public :: rigel_register, rigel_register_temporary, rigel_partition, rigel_unpartition
    public :: rigel_halo, rigel_register_file
    public :: rigel_set_reduction, rigel_set_custom_reduction, rigel_identity, rigel_combine
    public :: rigel_prefetch, rigel_write_back, rigel_discard, rigel_unregister
    public :: rigel_unregister_async, rigel_detach, rigel_release, rigel_pin, rigel_unpin
    public :: register_array

    ! `c` is the rigel_handle of rigel.h, and rigel_handle(c) takes one over from C.
    type, public :: rigel_handle
        type(rigel_c_handle) :: c = rigel_c_handle()
        type(element_type) :: element = element_type()
        integer :: rank = 0 ! that a pointer to the data needs; 0 where it is not known
    end type

    ! The address of every empty array.
    complex(c_double_complex), target, public :: nowhere

    abstract interface
        subroutine rigel_identity(buffer)
            import
            type(rigel_buffer), intent(in) :: buffer
        end subroutine
        subroutine rigel_combine(into, from)
            import
            type(rigel_buffer), intent(in) :: into, from
        end subroutine
    end interface

    type, bind(C) :: reduction
        type(c_funptr) :: identity, combine
        integer(type_kind) :: type
    end type

    interface rigel_register
        module procedure register_buffer
    end interface

    ! The shape of `pieces` is the grid. The cuts are even unless the lengths are given.
    interface rigel_partition
        module procedure partition_1, partition_2, partition_3
    end interface

contains

    pure integer function rank_of(buffer)
        type(rigel_buffer), intent(in) :: buffer

        rank_of = 0
        if (buffer%nx /= 1) rank_of = 1
        if (buffer%ny > 1) rank_of = 2
        if (buffer%nz > 1) rank_of = 3
    end function

    pure type(rigel_buffer) function buffer_of(shape)
        integer, intent(in) :: shape(:)
        integer(c_size_t) :: n(3)

        n = 1
        n(:size(shape)) = shape
        buffer_of = rigel_buffer(nx=n(1), ny=n(2), nz=n(3))
    end function

    ! Memory of any type, on the host or on a `device`. `mold` is like one of its elements.
    recursive subroutine register_buffer(handle, buffer, name, mold, device, stat, file, line)
        type(rigel_handle), intent(out) :: handle
        type(rigel_buffer), intent(in) :: buffer
        character(*), intent(in), optional :: name
        class(*), intent(in), optional :: mold
        integer, intent(in), optional :: device
        integer, intent(out), optional :: stat
        character(*), intent(in), optional :: file
        integer, intent(in), optional :: line
        type(element_type) :: element

        element = element_type(size=buffer%element_size)
        if (present(mold)) element = element_of(mold)
        if (buffer%element_size /= 0 .and. buffer%element_size /= element%size) then
            call refuse(RIGEL_EINVAL, "rigel_register", &
                "the buffer's element_size is not the size of the mold", stat, file, line)
        else
            call register(handle, buffer, element, name, device, stat, file, line)
        end if
    end subroutine

    ! Data with no array of the program's. Rigel allocates on first use, which must be a write.
    recursive subroutine rigel_register_temporary(handle, shape, mold, name, stat, file, line)
        type(rigel_handle), intent(out) :: handle
        integer, intent(in) :: shape(:)
        class(*), intent(in) :: mold
        character(*), intent(in), optional :: name
        integer, intent(out), optional :: stat
        character(*), intent(in), optional :: file
        integer, intent(in), optional :: line

        if (size(shape) > 3 .or. any(shape < 0)) then
            call refuse(RIGEL_EINVAL, "rigel_register_temporary", &
                "the shape must be at most 3 extents, none of them negative", stat, file, line)
        else
            call register(handle, buffer_of(shape), element_of(mold), name, &
                stat=stat, file=file, line=line)
        end if
    end subroutine

    ! An array in a file, as access="stream" writes it, after `offset` bytes.
    recursive subroutine rigel_register_file(handle, path, mode, shape, mold, offset, name, stat, &
        file, line)
        type(rigel_handle), intent(out) :: handle
        character(*), intent(in) :: path
        integer, intent(in) :: mode, shape(:)
        class(*), intent(in) :: mold
        integer(c_int64_t), intent(in), optional :: offset
        character(*), intent(in), optional :: name
        integer, intent(out), optional :: stat
        character(*), intent(in), optional :: file
        integer, intent(in), optional :: line
        character(kind=c_char, len=message_length), target :: room
        type(rigel_buffer) :: buffer
        integer(c_int64_t) :: skipped
        integer(c_int) :: status

        skipped = 0
        if (present(offset)) skipped = offset
        if (size(shape) > 3 .or. any(shape < 1) .or. skipped < 0) then
            call refuse(RIGEL_EINVAL, "rigel_register_file", "the shape must be at most 3 "// &
                "positive extents, and the offset not negative", stat, file, line)
            return
        end if
        buffer = buffer_of(shape)
        buffer%element_size = size_of(mold)
        status = c_register_file(handle%c, lent(name, room), trim(path)//c_null_char, skipped, &
            given(mode), buffer, kept(file), given(line))
        call describe(handle, status, buffer, element_of(mold), stat, file, line)
    end subroutine

    ! `places` has the address of the first element, and then of its neighbour along each dimension.
    ! The `shape` is negative if there is no array.
    recursive subroutine register_array(handle, places, shape, mold, name, stat, file, line)
        type(rigel_handle), intent(out) :: handle
        type(c_ptr), intent(in) :: places(0:3)
        integer(c_size_t), intent(in) :: shape(3)
        class(*), intent(in) :: mold
        character(*), intent(in), optional :: name
        integer, intent(out), optional :: stat
        character(*), intent(in), optional :: file
        integer, intent(in), optional :: line
        integer(c_intptr_t) :: steps(3), bytes
        integer :: i

        if (any(shape < 0)) then
            call refuse(RIGEL_EINVAL, "rigel_register", "the pointer is not associated", &
                stat, file, line)
            return
        else if (any(shape == 0)) then
            call register(handle, rigel_buffer(c_loc(nowhere), shape(1), shape(2), shape(3)), &
                element_of(mold), name, stat=stat, file=file, line=line)
            return
        end if
        bytes = size_of(mold)
        do i = 1, 3
            steps(i) = 0
            if (shape(i) > 1) steps(i) = transfer(places(i), bytes) - transfer(places(0), bytes)
        end do
        if (shape(1) > 1 .and. steps(1) /= bytes) then
            call refuse(RIGEL_EINVAL, "rigel_register", "the section is not contiguous along "// &
                "its first dimension; register the whole array, or a copy", stat, file, line)
        else if (any(steps < 0 .or. mod(steps, bytes) /= 0)) then
            call refuse(RIGEL_EINVAL, "rigel_register", "the section runs backwards, or its "// &
                "stride is not whole elements; register a copy", stat, file, line)
        else
            call register(handle, rigel_buffer(places(0), shape(1), shape(2), shape(3), &
                steps(2)/bytes, steps(3)/bytes), element_of(mold), name, &
                stat=stat, file=file, line=line)
        end if
    end subroutine

    recursive subroutine register(handle, buffer, element, name, device, stat, file, line)
        type(rigel_handle), intent(out) :: handle
        type(rigel_buffer), value :: buffer
        type(element_type), intent(in) :: element
        character(*), intent(in), optional :: name
        integer, intent(in), optional :: device
        integer, intent(out), optional :: stat
        character(*), intent(in), optional :: file
        integer, intent(in), optional :: line
        character(kind=c_char, len=message_length), target :: room
        integer(c_int) :: status

        buffer%element_size = element%size
        if (present(device)) then
            status = c_register_on_device(handle%c, lent(name, room), given(device), buffer, &
                kept(file), given(line))
        else
            status = c_register(handle%c, lent(name, room), buffer%ptr, buffer%nx, buffer%ny, &
                buffer%nz, buffer%ldy, buffer%ldz, buffer%element_size, kept(file), given(line))
        end if
        call describe(handle, status, buffer, element, stat, file, line)
    end subroutine

    ! Gives a handle its type and rank, once C has registered it with that `status`.
    recursive subroutine describe(handle, status, buffer, element, stat, file, line)
        type(rigel_handle), intent(inout) :: handle
        integer(c_int), value :: status
        type(rigel_buffer), intent(in) :: buffer
        type(element_type), intent(in) :: element
        integer, intent(out), optional :: stat
        character(*), intent(in), optional :: file
        integer, intent(in), optional :: line

        if (status == RIGEL_OK) &
            status = c_set_type(handle%c, c_type_of(element%type), kept(file), given(line))
        handle%element = element
        handle%rank = rank_of(buffer)
        call report(status, stat)
    end subroutine

    recursive subroutine partition_1(whole, pieces, x_lengths, stat, file, line)
        type(rigel_handle), intent(in) :: whole
        type(rigel_handle), intent(out) :: pieces(:)
        integer, intent(in), optional :: x_lengths(:)
        integer, intent(out), optional :: stat
        character(*), intent(in), optional :: file
        integer, intent(in), optional :: line

        call partition(whole, pieces, [size(pieces), 1, 1], x_lengths, &
            stat=stat, file=file, line=line)
    end subroutine

    recursive subroutine partition_2(whole, pieces, x_lengths, y_lengths, stat, file, line)
        type(rigel_handle), intent(in) :: whole
        type(rigel_handle), intent(out) :: pieces(:, :)
        integer, intent(in), optional :: x_lengths(:), y_lengths(:)
        integer, intent(out), optional :: stat
        character(*), intent(in), optional :: file
        integer, intent(in), optional :: line

        call partition(whole, pieces, [shape(pieces), 1], x_lengths, y_lengths, &
            stat=stat, file=file, line=line)
    end subroutine

    recursive subroutine partition_3(whole, pieces, x_lengths, y_lengths, z_lengths, &
        stat, file, line)
        type(rigel_handle), intent(in) :: whole
        type(rigel_handle), intent(out) :: pieces(:, :, :)
        integer, intent(in), optional :: x_lengths(:), y_lengths(:), z_lengths(:)
        integer, intent(out), optional :: stat
        character(*), intent(in), optional :: file
        integer, intent(in), optional :: line

        call partition(whole, pieces, shape(pieces), x_lengths, y_lengths, z_lengths, &
            stat=stat, file=file, line=line)
    end subroutine

    recursive subroutine partition(whole, pieces, parts, x, y, z, stat, file, line)
        type(rigel_handle), intent(in) :: whole
        integer, intent(in) :: parts(3)
        type(rigel_handle), intent(out) :: pieces(product(parts))
        integer, intent(in), optional :: x(:), y(:), z(:)
        integer, intent(out), optional :: stat
        character(*), intent(in), optional :: file
        integer, intent(in), optional :: line
        integer(c_size_t), allocatable, target :: lengths(:, :)
        type(rigel_c_handle), allocatable :: made(:)
        type(c_grid) :: grid
        logical :: fits
        integer :: i

        allocate (lengths(maxval(parts), 3), made(size(pieces)))
        grid%parts = parts
        fits = size(pieces) > 0
        if (present(x)) call take_lengths(1, x)
        if (present(y)) call take_lengths(2, y)
        if (present(z)) call take_lengths(3, z)
        if (.not. fits) then
            call refuse(RIGEL_EINVAL, "rigel_partition", "`pieces` must not be empty, and a "// &
                "list of lengths needs one for each piece along it, none negative", &
                stat, file, line)
            return
        end if
        call report(c_partition(whole%c, made, size(made)*c_sizeof(whole%c), grid, c_sizeof(grid), &
            kept(file), given(line)), stat)
        do i = 1, size(pieces)
            pieces(i) = rigel_handle(made(i), whole%element, whole%rank)
        end do
    contains
        recursive subroutine take_lengths(axis, list)
            integer, intent(in) :: axis, list(:)

            fits = fits .and. size(list) == parts(axis) .and. all(list >= 0)
            if (.not. fits) return
            lengths(:size(list), axis) = list
            grid%lengths(axis) = c_loc(lengths(1, axis))
        end subroutine
    end subroutine

    ! x, y and z are the border's widths along the first, second and third dimension, by default 0.
    recursive subroutine rigel_halo(halo, piece, x, y, z, stat, file, line)
        type(rigel_handle), intent(out) :: halo
        type(rigel_handle), intent(in) :: piece
        integer, intent(in), optional :: x, y, z
        integer, intent(out), optional :: stat
        character(*), intent(in), optional :: file
        integer, intent(in), optional :: line
        integer(c_size_t) :: widths(3)

        widths = [given(x), given(y), given(z)]
        if (any(widths < 0)) then
            call refuse(RIGEL_EINVAL, "rigel_halo", "a width is negative", stat, file, line)
            return
        end if
        call report(c_halo(halo%c, piece%c, widths(1), widths(2), widths(3), kept(file), &
            given(line)), stat)
        halo%element = piece%element
        halo%rank = piece%rank
    end subroutine

    recursive subroutine rigel_unpartition(piece, stat, file, line)
        type(rigel_handle), intent(in) :: piece
        integer, intent(out), optional :: stat
        character(*), intent(in), optional :: file
        integer, intent(in), optional :: line

        call report(c_unpartition(piece%c, kept(file), given(line)), stat)
    end subroutine

    ! RIGEL_SUM, RIGEL_MIN or RIGEL_MAX, in the type that the data was registered with.
    recursive subroutine rigel_set_reduction(handle, operation, stat, file, line)
        type(rigel_handle), intent(in) :: handle
        integer, intent(in) :: operation
        integer, intent(out), optional :: stat
        character(*), intent(in), optional :: file
        integer, intent(in), optional :: line

        if (c_type_of(handle%element%type) == RIGEL_UNTYPED .or. &
            (is_complex(handle%element%type) .and. operation /= RIGEL_SUM)) then
            call refuse(RIGEL_EINVAL, "rigel_set_reduction", "it needs data registered as real "// &
                "or integer, or as complex for a sum; use rigel_set_custom_reduction", &
                stat, file, line)
        else
            call report(c_set_reduction(handle%c, given(operation), &
                c_type_of(handle%element%type), kept(file), given(line)), stat)
        end if
    end subroutine

    recursive subroutine rigel_set_custom_reduction(handle, identity, combine, stat, file, line)
        type(rigel_handle), intent(in) :: handle
        procedure(rigel_identity) :: identity
        procedure(rigel_combine) :: combine
        integer, intent(out), optional :: stat
        character(*), intent(in), optional :: file
        integer, intent(in), optional :: line
        type(reduction), target :: procedures
        type(c_ptr) :: arg

        procedures = reduction(c_funloc(identity), c_funloc(combine), handle%element%type)
        arg = c_keep(c_loc(procedures), c_sizeof(procedures))
        if (c_associated(arg)) then
            call report(c_set_custom_reduction(handle%c, c_funloc(run_identity), &
                c_funloc(run_combine), arg, kept(file), given(line)), stat)
        else
            call refuse(RIGEL_ENOMEM, "rigel_set_custom_reduction", "out of memory", &
                stat, file, line)
        end if
    end subroutine

    recursive subroutine run_identity(buffer, procedures) bind(C, name="")
        type(rigel_buffer), intent(in) :: buffer
        type(reduction), intent(in) :: procedures
        procedure(rigel_identity), pointer :: identity
        type(rigel_buffer), target :: buffers(1)
        type(buffers_in_use), target :: used

        call c_f_procpointer(procedures%identity, identity)
        buffers = buffer
        used = buffers_in_use(buffers, signature(operands=procedures%type))
        call begin_use(used)
        call identity(buffer)
        call end_use(used)
    end subroutine

    recursive subroutine run_combine(into, from, procedures) bind(C, name="")
        type(rigel_buffer), intent(in) :: into, from
        type(reduction), intent(in) :: procedures
        procedure(rigel_combine), pointer :: combine
        type(rigel_buffer), target :: buffers(2)
        type(buffers_in_use), target :: used

        call c_f_procpointer(procedures%combine, combine)
        buffers = [into, from]
        used = buffers_in_use(buffers, signature(operands=procedures%type))
        call begin_use(used)
        call combine(into, from)
        call end_use(used)
    end subroutine

    recursive subroutine rigel_prefetch(handle, device, stat, file, line)
        type(rigel_handle), intent(in) :: handle
        integer, intent(in) :: device
        integer, intent(out), optional :: stat
        character(*), intent(in), optional :: file
        integer, intent(in), optional :: line

        call report(c_prefetch(handle%c, given(device), kept(file), given(line)), stat)
    end subroutine

    recursive subroutine rigel_write_back(handle, stat, file, line)
        type(rigel_handle), intent(in) :: handle
        integer, intent(out), optional :: stat
        character(*), intent(in), optional :: file
        integer, intent(in), optional :: line

        call report(c_write_back(handle%c, kept(file), given(line)), stat)
    end subroutine

    recursive subroutine rigel_discard(handle, stat, file, line)
        type(rigel_handle), intent(in) :: handle
        integer, intent(out), optional :: stat
        character(*), intent(in), optional :: file
        integer, intent(in), optional :: line

        call report(c_discard(handle%c, kept(file), given(line)), stat)
    end subroutine

    recursive subroutine rigel_unregister(handle, stat, file, line)
        type(rigel_handle), intent(in) :: handle
        integer, intent(out), optional :: stat
        character(*), intent(in), optional :: file
        integer, intent(in), optional :: line

        call report(c_unregister(handle%c, kept(file), given(line)), stat)
    end subroutine

    recursive subroutine rigel_unregister_async(handle, stat, file, line)
        type(rigel_handle), intent(in) :: handle
        integer, intent(out), optional :: stat
        character(*), intent(in), optional :: file
        integer, intent(in), optional :: line

        call report(c_unregister_async(handle%c, kept(file), given(line)), stat)
    end subroutine

    recursive subroutine rigel_detach(handle, stat, file, line)
        type(rigel_handle), intent(in) :: handle
        integer, intent(out), optional :: stat
        character(*), intent(in), optional :: file
        integer, intent(in), optional :: line

        call forget_hold(handle%c)
        call report(c_detach(handle%c, kept(file), given(line)), stat)
    end subroutine

    recursive subroutine rigel_release(handle, stat, file, line)
        type(rigel_handle), intent(in) :: handle
        integer, intent(out), optional :: stat
        character(*), intent(in), optional :: file
        integer, intent(in), optional :: line

        call forget_hold(handle%c)
        call report(c_release(handle%c, kept(file), given(line)), stat)
    end subroutine

    recursive subroutine rigel_pin(ptr, bytes, stat)
        type(c_ptr), intent(in) :: ptr
        integer(c_size_t), intent(in) :: bytes
        integer, intent(out), optional :: stat

        call report(c_pin(ptr, bytes), stat)
    end subroutine

    recursive subroutine rigel_unpin(ptr, stat)
        type(c_ptr), intent(in) :: ptr
        integer, intent(out), optional :: stat

        call report(c_unpin(ptr), stat)
    end subroutine
end module
