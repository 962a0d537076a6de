! `cases NAME` runs one test of the module, and prints "passed". fortran.c runs them all.
#include "rigel_here.inc"
#define CHECK(condition) call check(condition, __LINE__)
#define REFUSED(status, words) call refused(status, words, __LINE__)
#define TASK_REFUSED(words) call task_is_refused(words, __LINE__)

program cases
    use, intrinsic :: iso_c_binding, only: c_loc, c_sizeof
    use parents
    use layout
    implicit none
    character(32) :: name
    integer :: stat

    call get_command_argument(1, name)
    if (name /= "config") call rigel_init()
    select case (name)
    case ("layout"); call print_layout()
    case ("config"); call config()
    case ("types"); call types()
    case ("sections"); call sections()
    case ("bad_sections"); call bad_sections()
    case ("partitions"); call partitions()
    case ("halos"); call halos()
    case ("reductions"); call reductions()
    case ("events"); call events()
    case ("placement"); call placement()
    case ("holds"); call holds()
    case ("files"); call files()
    case ("failures"); call failures()
    case ("mismatches"); call mismatches()
    case ("argument_types"); call argument_types()
    case ("operand_types"); call operand_types()
    case ("buffer_types"); call buffer_types()
    case ("reduction_type"); call reduction_type()
    case ("components"); call components()
    case ("threads"); call threads()
    case ("recursion"); call recursion()
    case ("own_data"); call own_data()
    case ("nested_components"); call nested_components()
    case ("failing_children"); call failing_children()
    case ("nested_types"); call nested_types()
    case ("codelet_options"); call codelet_options()
    case ("scopes"); call scopes()
    case ("time_limits"); call time_limits()
    case ("no_stat"); call rigel_release(rigel_handle(), file="folder/solver.f90", line=12)
    case ("no_stat_in_body"); call no_stat_in_body()
    case default; error stop "no such case"
    end select
    call rigel_shutdown()
    print "(a)", "passed"

contains

    subroutine check(condition, line)
        logical, intent(in) :: condition
        integer, intent(in) :: line

        if (condition) return
        print "(a, i0, 2a)", "cases.F90:", line, ": failed; last message: ", rigel_error_message()
        error stop 2
    end subroutine

    subroutine refused(status, words, line)
        integer, intent(in) :: status, line
        character(*), intent(in) :: words

        call check(stat == status .and. index(rigel_error_message(), words) > 0, line)
    end subroutine

    subroutine config()
        type(rigel_config) :: settings

        call rigel_wait_all(stat)
        CHECK(rigel_status_name(stat)//"." == "RIGEL_ESTATE.")
        REFUSED(RIGEL_ESTATE, "rigel_wait_all: ")
        settings%sim = "nonsense"
        call rigel_init(settings, stat)
        REFUSED(RIGEL_EINVAL, "rigel_config.sim")
        settings%cpu_workers = 3
        settings%cuda_count = RIGEL_NONE
        settings%cuda_streams = 1
        settings%sim = "sm_90:8M,sm_80:8M    "
        call rigel_init(settings)
        CHECK(rigel_device_count() == 2)
        CHECK(rigel_worker_count() == 5)
        print "(a)", rigel_version()
    end subroutine

    subroutine types()
        real(real32), target :: r4
        real(real64), target :: r8(-1:1)
        complex(real32), target :: c4(2, 3)
        complex(real64), allocatable, target :: c8(:, :, :)
        integer(int32), target :: empty(0)
        integer(int64), target :: i8(3, 1)
        type(rigel_handle) :: h(6)

        r4 = 1
        r8 = [1, 2, 3]
        c4 = (1, 2)
        allocate (c8(2, 0:2, 4), source=(3.0_real64, 4.0_real64))
        i8 = 2_int64**40
        call rigel_register(h(1), r4)
        call rigel_register(h(2), r8)
        call rigel_register(h(3), c4)
        call rigel_register(h(4), c8)
        call rigel_register(h(5), empty)
        call rigel_register(h(6), i8)
        call rigel_submit(rigel_codelet("double", cpu=double_each_type), rigel_rw(h))
        call rigel_shutdown()
        CHECK(r4 == 2 .and. all(r8 == [2, 4, 6]) .and. all(c4 == (2, 4)) .and. all(c8 == (6, 8)))
        CHECK(all(i8 == 2_int64**41))
        call rigel_init()
    end subroutine

    subroutine apply(handle, factor)
        type(rigel_handle), intent(in) :: handle
        integer, intent(in) :: factor

        call rigel_submit(rigel_codelet("transform", cpu=transform), [rigel_rw(handle)], &
            affine(factor, 0.5_real64), RIGEL_HERE)
    end subroutine

    subroutine sections()
        real(real64), target :: a(6, 7, 5), wanted(6, 7, 5)
        type(rigel_handle) :: h(4)
        integer :: i

        a = reshape([(i, i=1, size(a))], shape(a))
        wanted = a
        call rigel_register(h(1), a(2:4, 2:6:2, 1:3:2))
        call rigel_register(h(2), a(2:5, 3:6, 4))
        call rigel_register(h(3), a(6:6, :, 5))
        call rigel_register(h(4), a(1:2, 7, 1:2))
        do i = 1, size(h)
            call apply(h(i), -i)
            call rigel_unregister(h(i))
        end do
        wanted(2:4, 2:6:2, 1:3:2) = 0.5 - wanted(2:4, 2:6:2, 1:3:2)
        wanted(2:5, 3:6, 4) = 0.5 - 2*wanted(2:5, 3:6, 4)
        wanted(6, :, 5) = 0.5 - 3*wanted(6, :, 5)
        wanted(1:2, 7, 1:2) = 0.5 - 4*wanted(1:2, 7, 1:2)
        CHECK(all(a == wanted))
    end subroutine

    subroutine bad_sections()
        real(real64), target :: a(4, 4)
        real(real64), pointer :: none(:), offsets(:)
        real(real64), allocatable, target :: unallocated(:)
        type(affine), target :: records(3)
        type(rigel_handle) :: h

        call rigel_register(h, a(1, :), stat=stat, file="here.f90", line=7)
        REFUSED(RIGEL_EINVAL, "rigel_register at here.f90:7: the section is not contiguous")
        call rigel_register(h, a(::2, :), stat=stat)
        REFUSED(RIGEL_EINVAL, "rigel_register: the section is not contiguous")
        call rigel_register(h, a(:, 4:1:-1), stat=stat)
        REFUSED(RIGEL_EINVAL, "runs backwards")
        offsets => records%offset
        call rigel_register(h, offsets, stat=stat)
        REFUSED(RIGEL_EINVAL, "not contiguous")
        call rigel_register(h, records%offset, stat=stat)
        REFUSED(RIGEL_EINVAL, "not contiguous")
        none => null()
        call rigel_register(h, none, stat=stat)
        REFUSED(RIGEL_EINVAL, "not associated")
        call rigel_register(h, unallocated, stat=stat)
        REFUSED(RIGEL_EINVAL, "not associated")
        call rigel_register_temporary(h, [1, 1, 1, 1], 0, stat=stat)
        REFUSED(RIGEL_EINVAL, "at most 3 extents")
        call rigel_register(h, rigel_buffer(c_loc(records), nx=3, element_size=8), &
            mold=records(1), stat=stat)
        REFUSED(RIGEL_EINVAL, "not the size of the mold")
        call rigel_register(h, rigel_buffer(c_loc(records), nx=3), mold=records(1))
        call rigel_set_reduction(h, RIGEL_SUM, stat)
        REFUSED(RIGEL_EINVAL, "use rigel_set_custom_reduction")
    end subroutine

    subroutine partitions()
        real(real64), target :: a(5, 4, 2)
        real(real64), pointer :: piece(:, :, :)
        type(rigel_handle) :: whole, rows(2), tiles(2, 2), cubes(1, 2, 2)

        a = 1
        call rigel_register(whole, a)
        call rigel_partition(whole, rows, x_lengths=[5], stat=stat)
        REFUSED(RIGEL_EINVAL, "one for each piece")
        call rigel_partition(whole, rows, x_lengths=[1, 4])
        call rigel_partition(whole, tiles, y_lengths=[3, 1])
        call rigel_partition(whole, cubes)
        call apply(rows(1), 2)
        call apply(tiles(2, 1), 3)
        call apply(cubes(1, 2, 2), 0)
        call rigel_acquire(tiles(2, 1), RIGEL_READ, piece)
        CHECK(all(shape(piece) == [2, 3, 2]) .and. all(piece(:, :, 1) == 3.5))
        call rigel_release(tiles(2, 1))
        call rigel_unpartition(rows(1))
        call rigel_discard(rows(2), stat)
        REFUSED(RIGEL_EINVAL, "rigel_discard")
        call rigel_unregister(whole)
        CHECK(all(a(1, :, 1) == 2.5) .and. all(a(2:3, :, 1) == 1) .and. all(a(:, 3:, 2) == 0.5))
    end subroutine

    subroutine halos()
        real(real64), target :: a(6, 6)
        real(real64) :: wanted(6, 6)
        real(real64), pointer :: seen(:, :)
        type(rigel_handle) :: whole, tiles(3, 3), middle, corner
        integer :: i

        a = reshape([(i, i=1, size(a))], shape(a))
        wanted = a
        call rigel_register(whole, a)
        call rigel_partition(whole, tiles)
        call rigel_halo(middle, whole, 1, stat=stat)
        REFUSED(RIGEL_EINVAL, "rigel_partition first")
        call rigel_halo(middle, tiles(2, 2), y=-1, stat=stat)
        REFUSED(RIGEL_EINVAL, "a width is negative")
        call rigel_halo(middle, tiles(2, 2), 1, 2)
        call rigel_halo(corner, tiles(1, 1), y=1)
        call apply(tiles(1, 2), 2)
        wanted(1:2, 3:4) = 2*wanted(1:2, 3:4) + 0.5
        call rigel_acquire(middle, RIGEL_READ, seen)
        CHECK(all(shape(seen) == [4, 6]))
        CHECK(all(seen == wanted(2:5, :)))
        call rigel_release(middle)
        call rigel_acquire(corner, RIGEL_READ, seen)
        CHECK(all(shape(seen) == [2, 3]))
        CHECK(all(seen == wanted(1:2, 1:3)))
        call rigel_release(corner)
        call rigel_unregister(whole)
    end subroutine

    subroutine reductions()
        integer, target :: largest, factorial, power
        complex, target :: z
        type(rigel_handle) :: h(4)
        integer :: i

        largest = 0
        factorial = 1
        call rigel_register(h(1), largest)
        call rigel_register(h(2), factorial)
        call rigel_register(h(3), z)
        power = 3
        call rigel_register(h(4), power)
        call rigel_set_reduction_codelets(h(4), rigel_codelet("start", cpu=start_product), &
            rigel_codelet("merge", cpu=merge_products))
        call rigel_set_reduction(h(1), RIGEL_MAX)
        call rigel_set_custom_reduction(h(2), set_to_one, combine_products)
        call rigel_set_reduction(h(3), RIGEL_MAX, stat)
        REFUSED(RIGEL_EINVAL, "complex for a sum")
        do i = 1, 10
            call rigel_submit(rigel_codelet("max", cpu=keep_largest), [rigel_reduce(h(1))], i)
            call rigel_submit(rigel_codelet("multiply", cpu=multiply), [rigel_reduce(h(2))], i)
            call rigel_submit(rigel_codelet("multiply", cpu=multiply), [rigel_reduce(h(4))], 2)
        end do
        do i = 1, size(h)
            call rigel_unregister(h(i))
        end do
        CHECK(largest == 10 .and. factorial == 3628800 .and. power == 3072)
    end subroutine

    subroutine events()
        integer, target :: x(11)
        type(rigel_handle) :: h(size(x))
        type(rigel_event) :: gate, signalled, done, doomed
        type(rigel_codelet) :: appending
        type(outcome), target :: seen
        integer :: i

        x = 0
        do i = 1, size(x)
            call rigel_register(h(i), x(i))
        end do
        appending = rigel_codelet("append", cpu=append)
        call rigel_event_create(gate, "gate")
        call rigel_event_create(signalled)
        call rigel_submit(appending, rigel_rw(h), 1, after=[gate], done=done, callback=record, &
            callback_arg=seen)
        call rigel_submit(appending, rigel_rw(h(::2)), 2, signals=signalled, callback=record)
        call rigel_submit(appending, arg=3, after=[gate], done=doomed)
        call rigel_try_wait(done, stat)
        CHECK(stat == RIGEL_EBUSY)
        call rigel_cancel(doomed)
        call rigel_event_signal(gate)
        call rigel_wait(done)
        CHECK(seen%status == RIGEL_OK)
        call rigel_wait(signalled)
        call rigel_wait(doomed, stat)
        REFUSED(RIGEL_ECANCELED, "cancelled")
        do i = 1, size(x)
            call rigel_unregister(h(i))
        end do
        CHECK(all(x(::2) == 12) .and. all(x(2::2) == 1))
    end subroutine

    ! With one CPU worker and two devices.
    subroutine placement()
        integer, pointer :: place(:)
        type(rigel_handle) :: h
        integer :: on(3), device(3), i

        on = [rigel_on_worker(0), rigel_on_device(1), RIGEL_ON_CPU]
        device = [-1, 1, -1]
        call rigel_register_temporary(h, [2], mold=0)
        do i = 1, size(on)
            call rigel_submit(rigel_codelet("where", cpu=say_where), [rigel_w(h)], on=on(i))
            call rigel_acquire(h, RIGEL_READ, place)
            CHECK((place(1) == 0 .eqv. device(i) == -1) .and. place(2) == device(i))
            call rigel_release(h)
        end do
        call rigel_submit(rigel_codelet("where", cpu=say_where, min_capability=100), [rigel_w(h)], &
            on=RIGEL_ON_GPU, stat=stat)
        REFUSED(RIGEL_ENOWORKER, "needs compute capability 10.0")
        call rigel_submit(rigel_codelet("where", cuda=say_where), [rigel_w(h)], stat=stat)
        REFUSED(RIGEL_ESTATE, "not linked with the CUDA runtime")
    end subroutine

    subroutine files()
        type(rigel_handle) :: h

        call rigel_register_file(h, "field.bin", RIGEL_READ, [3, 3], 0.0_real64, stat=stat)
        REFUSED(RIGEL_EINVAL, "field.bin")
        call rigel_register_file(h, "field.bin", RIGEL_READ, [3, 0], 0.0_real64, stat=stat)
        REFUSED(RIGEL_EINVAL, "positive extents")
        call rigel_register_file(h, "field.bin  ", RIGEL_READ_WRITE, [3, 2], 0.0_real64, 8_int64)
        call apply(h, 2)
        call rigel_unregister(h)
    end subroutine

    subroutine holds()
        real(real64), pointer :: x(:, :), flat(:)
        integer(int64), pointer :: bits(:, :)
        real(real64), target :: own(100)
        type(rigel_handle) :: h

        call rigel_register_temporary(h, [3, 2], 0.0_real64, "field")
        call rigel_acquire(h, RIGEL_WRITE, flat, stat)
        REFUSED(RIGEL_EINVAL, "the data has rank 2, and the pointer has rank 1")
        call rigel_acquire(h, RIGEL_WRITE, bits, stat)
        REFUSED(RIGEL_EINVAL, "the data is real(real64), and the pointer is integer(int64)")
        call rigel_acquire(h, RIGEL_WRITE, x, file="first.f90"//"   ", line=40)
        x = 2
        call rigel_unregister(h, stat, "second.f90", 42)
        REFUSED(RIGEL_EDEADLOCK, "second.f90:42")
        REFUSED(RIGEL_EDEADLOCK, "first.f90:40")
        call rigel_release(h)
        call apply(h, 2)
        call rigel_write_back(h)
        call rigel_acquire(rigel_handle(h%c), RIGEL_READ, flat, stat)
        REFUSED(RIGEL_EINVAL, "the data is 3 x 2 x 1")
        call rigel_acquire(h, RIGEL_READ, x)
        CHECK(all(shape(x) == [3, 2]) .and. all(x == 4.5))
        call rigel_pin(c_loc(own), c_sizeof(own))
        call rigel_pin(c_loc(own), c_sizeof(own), stat)
        REFUSED(RIGEL_EINVAL, "pinned already")
        call rigel_unpin(c_loc(own))
        call rigel_unpin(c_loc(own), stat)
        REFUSED(RIGEL_EINVAL, "not given to rigel_pin")
        call rigel_detach(h)
        call rigel_release(h)
        call rigel_discard(h)
        call rigel_acquire(h, RIGEL_READ, x, stat)
        REFUSED(RIGEL_EINVAL, '"field"')
        CHECK(.not. associated(x))
        call rigel_unregister_async(h)
        call rigel_wait_all()
    end subroutine

    subroutine failures()
        integer, target :: x
        type(rigel_handle) :: h
        type(rigel_event) :: gate
        type(rigel_codelet) :: unset
        type(outcome), target :: seen
        character(:), allocatable :: file

        call rigel_register(h, x, "x")
        call rigel_event_create(gate)
        file = "gone.f90"
        call rigel_submit(rigel_codelet("pivot", cpu=complain), [rigel_w(h)], "negative pivot", &
            after=[gate], callback=record, callback_arg=seen, file=file, line=3)
        file(:) = "overrun!"
        deallocate (file)
        call rigel_event_signal(gate)
        call rigel_wait_all(stat)
        REFUSED(RIGEL_ETASK, "negative pivot")
        REFUSED(RIGEL_ETASK, "gone.f90:3")
        CHECK(seen%status == RIGEL_ETASK .and. index(seen%message, "negative pivot") > 0)
        call rigel_unregister(h, stat, RIGEL_HERE)
        REFUSED(RIGEL_ETASK, "cases.F90:")
        call rigel_submit(unset, callback=record, stat=stat)
        REFUSED(RIGEL_EINVAL, "no body")
    end subroutine

    subroutine mismatches()
        real(real32), target :: x(2)
        type(rigel_codelet) :: codelet
        type(rigel_handle) :: h

        x = 0
        codelet = rigel_codelet("transform", cpu=transform)
        call rigel_register(h, x)
        call rigel_submit(codelet, [rigel_r(h)], affine(1, 1))
        call rigel_wait_all(stat)
        REFUSED(RIGEL_ETASK, "elements have 4 bytes, and the pointer's have 8")
        call rigel_submit(codelet, arg=affine(1, 1))
        call rigel_wait_all(stat)
        REFUSED(RIGEL_ETASK, 'rigel_operand 1 in "transform": the task has 0')
        call rigel_submit(codelet, [rigel_r(h)], 1)
        call rigel_wait_all(stat)
        REFUSED(RIGEL_ETASK, "the argument has 4 bytes, and the variable has 16")
        call rigel_unregister(h)
    end subroutine

    subroutine task_is_refused(words, line)
        character(*), intent(in) :: words
        integer, intent(in) :: line

        call rigel_wait_all(stat)
        call refused(RIGEL_ETASK, words, line)
    end subroutine

    subroutine argument_types()
        real, target :: x(2)
        type(rigel_codelet) :: scaling
        type(rigel_handle) :: h

        x = 1
        scaling = rigel_codelet("scale", cpu=scale)
        call rigel_register(h, x)
        call rigel_submit(scaling, [rigel_r(h)], arg=10)
        TASK_REFUSED("the argument is integer(int32), and the variable is real(real32)")
        call rigel_submit(scaling, [rigel_r(h)], arg=.true.)
        TASK_REFUSED("the argument is logical")
        call rigel_submit(scaling, [rigel_r(h)], arg="10.0")
        TASK_REFUSED("the argument is character")
        call rigel_submit(rigel_codelet("transform", cpu=transform), arg=interval(1, 2))
        TASK_REFUSED("the variable is not of the type and kind of the argument")
        call rigel_submit(rigel_codelet("transform", cpu=transform), arg=(1.0_real64, 2.0_real64))
        TASK_REFUSED("the variable is not of the type and kind of the argument")
        call rigel_submit(rigel_codelet("recover", cpu=recover))
        call rigel_submit(scaling, [rigel_rw(h)], arg=10.0)
        call rigel_wait_all()
        call rigel_unregister(h)
        CHECK(all(x == 10))
    end subroutine

    subroutine operand_types()
        integer, target :: wholes(11)
        real, target :: fractions(11), none(5, 0)
        complex, target :: z
        logical, target :: flag
        type(rigel_codelet) :: counting
        type(rigel_handle) :: h(11), other, pieces(2)
        integer :: i

        wholes = 0
        fractions = 0
        counting = rigel_codelet("count", cpu=count_up)
        do i = 1, size(h)
            if (mod(i, 3) == 0) call rigel_register(h(i), fractions(i))
            if (mod(i, 3) /= 0) call rigel_register(h(i), wholes(i))
        end do
        do i = 1, size(h)
            call rigel_submit(counting, rigel_rw(h(:i)))
        end do
        ! The type of a handle from C is not known.
        call rigel_submit(counting, [rigel_rw(rigel_handle(h(1)%c))])
        do i = 1, size(h)
            call rigel_acquire(h(i), RIGEL_READ_WRITE)
            CHECK(wholes(i) + fractions(i) == size(h) + 1 - i + merge(1, 0, i == 1))
            call rigel_release(h(i))
        end do

        call rigel_submit(counting, rigel_rw([h(:9), h(3)]))
        TASK_REFUSED('10 in "count": the data is real(real32), and the pointer is integer(int32)')
        call rigel_register_temporary(other, [2], mold=0.0)
        call rigel_partition(other, pieces)
        call rigel_submit(counting, [rigel_w(pieces(2))])
        TASK_REFUSED("the data is real(real32), and the pointer is integer(int32)")
        call rigel_register(other, rigel_buffer(c_loc(flag), nx=1), mold=flag)
        call rigel_submit(counting, [rigel_r(other)])
        TASK_REFUSED("the data is logical")
        call rigel_register(other, z)
        call rigel_submit(rigel_codelet("transform", cpu=transform), [rigel_r(other)], affine(1, 1))
        TASK_REFUSED("the data is complex(real32), and the pointer is real(real64)")
        call rigel_register(other, none)
        call rigel_submit(rigel_codelet("scale", cpu=scale), [rigel_r(other)], 2.0)
        TASK_REFUSED("the data is 5 x 0 x 1, and the pointer has rank 1")
        call rigel_shutdown(stat)
        call rigel_init()
    end subroutine

    subroutine buffer_types()
        type :: wrapped
            real :: value
        end type
        integer, target :: i(2)
        type(wrapped), target :: cells(2)
        integer, pointer :: wholes(:)
        real, pointer :: fractions(:)
        type(rigel_handle) :: h(2)
        type(rigel_buffer) :: buffers(2)

        call rigel_register(h(1), i)
        call rigel_register(h(2), rigel_buffer(c_loc(cells), nx=2), mold=cells(1))
        call rigel_submit(rigel_codelet("scale", cpu=scale), [rigel_r(h(1))], 2.0)
        TASK_REFUSED("rigel_pointer: the data is integer(int32), and the pointer is real(real32)")
        call rigel_acquire(h(2), RIGEL_READ, fractions, stat)
        REFUSED(RIGEL_EINVAL, "the pointer is not of the type and kind of the data")
        call rigel_acquire(h(1), RIGEL_READ, buffers(1))
        call rigel_acquire(h(2), RIGEL_READ, buffers(2))
        call rigel_pointer(buffers(1), fractions, stat)
        REFUSED(RIGEL_EINVAL, "the data is integer(int32)")
        call rigel_pointer(buffers(1), wholes)
        call rigel_release(h(1))
        call rigel_pointer(buffers(2), fractions, stat)
        REFUSED(RIGEL_EINVAL, "not of the type and kind")
        call rigel_release(h(2))
        call rigel_unregister(h(1))
        call rigel_unregister(h(2))
    end subroutine

    ! The procedures are for integers. They have no `stat`, so this stops.
    subroutine reduction_type()
        real, target :: x
        type(rigel_handle) :: h

        x = 1
        call rigel_register(h, x)
        call rigel_set_custom_reduction(h, set_to_one, combine_products)
        call rigel_discard(h)
        call rigel_submit(rigel_codelet("scale", cpu=scale), [rigel_reduce(h)], 2.0)
        call rigel_unregister(h)
    end subroutine

    subroutine components()
        integer, target :: x, owned
        type(rigel_codelet) :: adding
        type(rigel_handle) :: h
        type(rigel_event) :: gate
        type(outcome), target :: seen(3)
        type(terms) :: given
        type(owner) :: keeper
        integer :: i

        x = 0
        adding = rigel_codelet("add", cpu=add_terms)
        call rigel_register(h, x)
        call rigel_event_create(gate)
        call rigel_submit(adding, [rigel_rw(h)], given, after=[gate])
        do i = 1, 3
            given%values = [1, 2, 3]*10**i
            given%word = repeat(" ", i - 1)//"!"
            call rigel_submit(adding, [rigel_rw(h)], given, callback=record, callback_arg=seen(i))
        end do
        call rigel_submit(adding, [rigel_rw(rigel_handle())], given, stat=stat)
        REFUSED(RIGEL_EINVAL, "rigel_submit")
        deallocate (given%values, given%word)
        call rigel_event_signal(gate)
        call rigel_wait_all()
        call rigel_unregister(h)
        CHECK(x == 6666 .and. all(seen%status == RIGEL_OK))

        owned = 1
        keeper%owned => owned
        call rigel_submit(rigel_codelet("recover", cpu=recover), arg=keeper)
        call rigel_wait_all()
        CHECK(owned == 1)
    end subroutine

    subroutine threads()
        integer, target :: x
        type(rigel_handle) :: h
        integer :: i

        x = 0
        call rigel_register(h, x)
        do i = 1, 20
            call rigel_submit(rigel_codelet("spawn", cpu=spawn), arg=h, priority=i)
        end do
        call rigel_wait_all()
        call rigel_unregister(h)
        CHECK(x == 50)
    end subroutine

    subroutine recursion()
        integer, target :: x(211)
        type(rigel_handle) :: h
        integer :: i

        x = [(mod(i*97, size(x)), i=1, size(x))]
        call rigel_register(h, x)
        call rigel_submit(rigel_codelet("sort", cpu=merge_sort), [rigel_rw(h)], h)
        call rigel_unregister(h)
        CHECK(all(x == [(i, i=0, size(x) - 1)]))
    end subroutine

    subroutine own_data()
        integer, target :: x
        type(rigel_handle) :: h

        call rigel_register(h, x)
        call rigel_submit(rigel_codelet("fibonacci", cpu=fibonacci), [rigel_w(h)], 12)
        call rigel_unregister(h)
        CHECK(x == 144)
    end subroutine

    subroutine nested_components()
        integer, target :: x
        type(chain) :: given
        type(rigel_event) :: done
        type(outcome), target :: seen

        x = 0
        call rigel_register(given%total, x)
        given%values = [1, 2, 3, 4]
        given%waits = .false.
        call rigel_submit(rigel_codelet("all", cpu=append_all), [rigel_rw(given%total)], given)
        given%waits = .true.
        call rigel_submit(rigel_codelet("all", cpu=append_all), [rigel_rw(given%total)], given, &
            done=done, callback=record, callback_arg=seen)
        deallocate (given%values)
        call rigel_wait(done)
        call rigel_unregister(given%total)
        CHECK(x == 12344321 .and. seen%status == RIGEL_OK)
    end subroutine

    subroutine failing_children()
        type(outcome), target :: seen
        integer :: i

        do i = 1, 2
            seen = outcome()
            call rigel_submit(rigel_codelet("parent", cpu=have_failing_child), arg=i == 1, &
                callback=record, callback_arg=seen)
            TASK_REFUSED("negative pivot")
            CHECK(seen%status == RIGEL_ETASK .and. index(seen%message, "negative pivot") > 0)
        end do
        call rigel_wait_children(stat, "main.f90", 5)
        REFUSED(RIGEL_ESTATE, "rigel_wait_children at main.f90:5: only a task's body")
    end subroutine

    subroutine nested_types()
        real, target :: x(2)
        type(rigel_handle) :: h

        x = 1
        call rigel_register(h, x)
        call rigel_submit(rigel_codelet("lend", cpu=lend_as_integers), [rigel_r(h)], &
            on=RIGEL_ON_CPU)
        TASK_REFUSED("the data is integer(int32), and the pointer is real(real32)")
        call rigel_unregister(h)
    end subroutine

    ! With three CPU workers.
    subroutine codelet_options()
        integer, target :: x(5)
        type(rigel_handle) :: h(size(x))
        type(rigel_event) :: gate
        integer :: i

        x = 0
        do i = 1, size(x)
            call rigel_register(h(i), x(i))
        end do
        call rigel_submit(rigel_codelet("cores", cpu=say_cores), [rigel_w(h(1))])
        call rigel_submit(rigel_codelet("cores", cpu=say_cores, cores=2), [rigel_w(h(2))])
        call rigel_submit(rigel_codelet("cores", cpu=say_cores, blocks=.true.), [rigel_w(h(3))])
        call rigel_event_create(gate)
        do i = 4, 5
            call rigel_submit(rigel_codelet("later", cpu=append_one_later, no_children=i == 5), &
                [rigel_rw(h(i))], h(i), after=[gate])
            call rigel_submit(rigel_codelet("append", cpu=append), [rigel_rw(h(i))], 2)
        end do
        call rigel_event_signal(gate)
        call rigel_wait_all()
        do i = 1, size(x)
            call rigel_unregister(h(i))
        end do
        CHECK(all(x == [1, 2, -1, 12, 21]))
    end subroutine

    subroutine scopes()
        integer, target :: place(2)
        type(rigel_scope) :: failing, last
        type(rigel_handle) :: h
        type(rigel_event) :: gate
        integer :: none(0)

        call rigel_scope_create(last, workers=none, stat=stat)
        REFUSED(RIGEL_EINVAL, "the list of workers is empty")
        call rigel_scope_create(failing, "solver")
        call rigel_scope_create(last, workers=[rigel_worker_count() - 1])
        call rigel_submit(rigel_codelet("pivot", cpu=complain), arg="negative pivot", scope=failing)
        call rigel_wait_all()
        call rigel_scope_wait(failing, stat)
        REFUSED(RIGEL_ETASK, "negative pivot")

        call rigel_register(h, place)
        call rigel_event_create(gate)
        call rigel_submit(rigel_codelet("recover", cpu=recover), after=[gate], scope=failing)
        call rigel_submit(rigel_codelet("where", cpu=say_where), [rigel_w(h)], after=[gate], &
            scope=last)
        call rigel_scope_wait_for(failing, 0.001_real64, stat)
        REFUSED(RIGEL_EBUSY, '"solver" still has tasks')
        call rigel_scope_cancel(failing)
        call rigel_event_signal(gate)
        call rigel_scope_wait(failing, stat)
        REFUSED(RIGEL_ECANCELED, "cancelled")
        call rigel_scope_wait_for(last, RIGEL_NO_LIMIT)
        call rigel_unregister(h)
        CHECK(place(2) == rigel_device_count() - 1)
        CHECK(place(2) >= 0 .or. place(1) == rigel_worker_count() - 1)
        call rigel_scope_free(failing)
        call rigel_scope_wait(failing, stat)
        REFUSED(RIGEL_EINVAL, "the scope is stale")
    end subroutine

    subroutine time_limits()
        real(real64), parameter :: brief = 0.001_real64, ample = 1000
        real(real64), target :: a(2, 2)
        real(real64), pointer :: x(:, :), flat(:)
        type(rigel_handle) :: h
        type(rigel_event) :: gate, done
        type(rigel_buffer) :: buffer

        a = 1
        call rigel_register(h, a)
        call rigel_event_create(gate)
        call rigel_submit(rigel_codelet("transform", cpu=transform), [rigel_rw(h)], affine(2, 1), &
            after=[gate], done=done)
        call rigel_wait_for(done, brief, stat)
        REFUSED(RIGEL_EBUSY, "rigel_wait_for")
        call rigel_acquire_for(h, RIGEL_READ, x, brief, stat)
        REFUSED(RIGEL_EBUSY, "rigel_acquire_for")
        CHECK(.not. associated(x))
        call rigel_acquire_for(h, RIGEL_READ, seconds=brief, stat=stat)
        REFUSED(RIGEL_EBUSY, "rigel_acquire_for")
        call rigel_acquire_for(h, RIGEL_READ, flat, brief, stat)
        REFUSED(RIGEL_EINVAL, "rigel_acquire_for: the data has rank 2")
        call rigel_event_signal(gate)
        call rigel_wait_for(done, ample)
        call rigel_acquire_for(h, RIGEL_READ, x, ample)
        CHECK(all(x == 3))
        call rigel_release(h)
        call rigel_acquire_for(h, RIGEL_READ, buffer, ample)
        CHECK(buffer%nx == 2 .and. buffer%ny == 2)
        call rigel_release(h)
        call rigel_unregister(h)
    end subroutine

    subroutine no_stat_in_body()
        call rigel_submit(rigel_codelet("where", cpu=say_where))
        call rigel_wait_all()
    end subroutine
end program
