! Usage: checkpoints FILE_FROM_C
! Saves and restores in the current folder, and reads the fixture of tests/frontends/store.
program checkpoints
    use, intrinsic :: iso_fortran_env
    use rigel
    use rigel_store
    implicit none

    call rigel_init()
    call go_round()
    call read_what_c_wrote()
    call rigel_shutdown()
    print "(a)", "passed"

contains

    subroutine check(holds, what)
        logical, intent(in) :: holds
        character(*), intent(in) :: what

        if (holds) return
        print "(4a)", "failed: ", what, ": ", rigel_error_message()
        error stop 1
    end subroutine

    subroutine go_round()
        complex(real32), target :: wide(6, 4), narrow(3, 4)
        integer, target :: step
        real(real64), target :: time
        character(7), target :: title
        type(rigel_handle) :: section, dense
        type(rigel_checkpoint) :: checkpoint
        type(rigel_event) :: saved
        integer :: i, stat

        wide = reshape([(cmplx(i, -i, real32), i=1, 24)], shape(wide))
        step = 12
        time = 0.25_real64
        title = "a title"
        call rigel_register(section, wide(2:4, :), "u")
        call rigel_save("run.h5  ", [rigel_item(section), rigel_item("step", step), &
            rigel_item("time", time), rigel_item("title", title)], done=saved)
        step = 0
        time = 0
        title = ""
        call rigel_wait(saved)
        call rigel_unregister(section)

        call rigel_register(dense, narrow)
        call rigel_checkpoint_open(checkpoint, "run.h5")
        call rigel_restore(checkpoint, [rigel_item("step", time)], stat)
        call check(stat == RIGEL_EINVAL .and. index(rigel_error_message(), "int32") > 0, "types")
        call rigel_restore(checkpoint, [rigel_item(dense, "u"), rigel_item("step", step), &
            rigel_item("time", time), rigel_item("title", title)])
        call rigel_checkpoint_close(checkpoint)
        call rigel_unregister(dense)
        call check(all(abs(narrow - wide(2:4, :)) <= 0), "the array")
        call check(step == 12 .and. abs(time - 0.25_real64) <= 0 .and. title == "a title", "scalars")

        call rigel_checkpoint_open(checkpoint, "none.h5", stat)
        call check(stat == RIGEL_ESYSTEM .and. index(rigel_error_message(), "none.h5") > 0, "no file")
    end subroutine

    subroutine read_what_c_wrote()
        real(real64), allocatable, target :: matrix(:, :)
        integer(int64), target :: step
        character(4096) :: path, name
        type(rigel_checkpoint) :: checkpoint
        type(rigel_buffer) :: extents
        type(rigel_handle) :: handle

        call get_command_argument(1, path)
        call rigel_checkpoint_open(checkpoint, path)
        call rigel_checkpoint_name(checkpoint, 7, name)
        call check(name == "", "the end of the names")
        call rigel_checkpoint_name(checkpoint, 3, name)
        call rigel_checkpoint_find(checkpoint, name, extents)
        allocate (matrix(extents%nx, extents%ny))
        call rigel_register(handle, matrix, name)
        call rigel_restore(checkpoint, [rigel_item(handle), rigel_item("step", step)])
        call rigel_checkpoint_close(checkpoint)
        call rigel_unregister(handle)
        call check(all(nint(2*matrix(:, 2)) == [8, 10, 13]) .and. step == 1234567890123_int64, "values")
    end subroutine
end program
