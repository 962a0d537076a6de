! CUDA bodies written in Fortran, which hand Rigel's stream to a launcher that nvcc compiled.
! `gpu THREADS` launches blocks of that size, and prints "passed" or the failure.
module gpu_bodies
    use, intrinsic :: iso_c_binding
    use rigel
    implicit none

    type :: scaling
        real(c_double) :: factor
        integer(c_int) :: threads
    end type

    interface
        subroutine launch_scale(x, count, factor, threads, stream) bind(C)
            import
            type(c_ptr), value :: x
            integer(c_int), value :: count, threads
            real(c_double), value :: factor
            integer(c_intptr_t), value :: stream
        end subroutine
        type(c_ptr) function halve_body() bind(C)
            import
        end function
    end interface

contains

    recursive subroutine scale_cuda(task)
        type(rigel_call), intent(inout) :: task
        type(scaling) :: by

        call rigel_argument(task, by)
        if (task%stream == 0) call rigel_fail(task, "there is no stream")
        call launch_scale(task%data(1)%ptr, int(task%data(1)%nx, c_int), by%factor, by%threads, &
            task%stream)
    end subroutine

    ! For simulated devices.
    recursive subroutine scale_cpu(task)
        type(rigel_call), intent(inout) :: task
        real(c_double), pointer :: x(:)
        type(scaling) :: by

        if (task%device < 0) call rigel_fail(task, "it ran on a CPU")
        call rigel_argument(task, by)
        call rigel_operand(task, 1, x)
        x = x*by%factor
    end subroutine
end module

program gpu
    use gpu_bodies
    implicit none
    integer, parameter :: n = 1000000
    real(c_double), allocatable, target :: x(:)
    type(rigel_codelet) :: in_fortran, in_c
    type(rigel_handle) :: h
    character(16) :: word
    integer :: i, threads, stat

    call get_command_argument(1, word)
    read (word, *) threads
    allocate (x(n))
    do i = 1, n
        x(i) = i
    end do
    in_fortran = rigel_codelet("scale", cpu=scale_cpu, cuda=scale_cuda)
    in_c = rigel_codelet("halve", cpu=scale_cpu, cuda_body=halve_body())

    call rigel_init()
    call rigel_register(h, x, "x")
    call rigel_prefetch(h, 0)
    do i = 1, 10
        call rigel_submit(in_fortran, [rigel_rw(h)], scaling(4, threads), on=RIGEL_ON_GPU)
        call rigel_submit(in_c, [rigel_rw(h)], scaling(0.5, threads), on=RIGEL_ON_GPU)
    end do
    call rigel_unregister(h, stat)
    if (stat /= RIGEL_OK) then
        print "(3a)", rigel_status_name(stat), ": ", rigel_error_message()
    else
        do i = 1, n
            if (x(i) /= 1024.0_c_double*i) error stop "wrong result"
        end do
        print "(a)", "passed"
    end if
    call rigel_shutdown(stat)
    deallocate (x)
end program
