! Heat spreads through a plate. The plate is cut into strips, and a task updates one strip from
! itself and its neighbours. Rigel works out which tasks may run at once.
!
!     gfortran heat.F90 $(pkg-config --cflags --libs rigel-fortran)
#include "rigel_here.inc"

module heat_bodies
    use, intrinsic :: iso_fortran_env, only: real64
    use rigel
    implicit none
    private
    public :: diffuse, add_up

contains

    ! The plate wraps round in both directions, so it keeps its heat.
    recursive subroutine diffuse(task)
        type(rigel_call), intent(inout) :: task
        real(real64), pointer :: west(:, :), old(:, :), east(:, :), new(:, :)
        real(real64) :: rate
        integer :: j, last

        call rigel_argument(task, rate)
        if (rate > 0.25_real64) then
            call rigel_fail(task, "a rate above 1/4 is unstable")
            return
        end if
        call rigel_operand(task, 1, west)
        call rigel_operand(task, 2, old)
        call rigel_operand(task, 3, east)
        call rigel_operand(task, 4, new)

        last = size(old, 2)
        call update(new(:, 1), west(:, size(west, 2)), old(:, 1), old(:, 2), rate)
        do j = 2, last - 1
            call update(new(:, j), old(:, j - 1), old(:, j), old(:, j + 1), rate)
        end do
        call update(new(:, last), old(:, last - 1), old(:, last), east(:, 1), rate)
    end subroutine

    pure recursive subroutine update(new, left, old, right, rate)
        real(real64), intent(out) :: new(:)
        real(real64), intent(in) :: left(:), old(:), right(:), rate

        new = old + rate*(left + right + cshift(old, -1) + cshift(old, 1) - 4*old)
    end subroutine

    recursive subroutine add_up(task)
        type(rigel_call), intent(inout) :: task
        real(real64), pointer :: strip(:, :), total

        call rigel_operand(task, 1, strip)
        call rigel_operand(task, 2, total)
        total = total + sum(strip)
    end subroutine
end module

program heat
    use, intrinsic :: iso_fortran_env, only: real64
    use rigel
    use heat_bodies
    implicit none
    integer, parameter :: n = 256, strips = 8, steps = 40
    real(real64), allocatable, target :: plate(:, :)
    real(real64), target :: total
    type(rigel_handle) :: whole(0:1), strip(1, 0:strips - 1, 0:1), total_handle
    type(rigel_codelet) :: diffusion, summation
    integer :: step, s, now

    allocate (plate(n, n), source=0.0_real64)
    plate(n/2, n/2) = 1000
    total = 0
    diffusion = rigel_codelet("diffuse", cpu=diffuse)
    summation = rigel_codelet("add up", cpu=add_up)

    call rigel_init(RIGEL_HERE)
    call rigel_register(whole(0), plate, "plate", RIGEL_HERE)
    call rigel_register_temporary(whole(1), shape(plate), mold=0.0_real64, RIGEL_HERE)
    call rigel_partition(whole(0), strip(:, :, 0), RIGEL_HERE)
    call rigel_partition(whole(1), strip(:, :, 1), RIGEL_HERE)
    call rigel_register(total_handle, total, "total", RIGEL_HERE)
    call rigel_set_reduction(total_handle, RIGEL_SUM, RIGEL_HERE)

    ! An even number of steps leaves the result in `plate`.
    do step = 0, steps - 1
        now = mod(step, 2)
        do s = 0, strips - 1
            call rigel_submit(diffusion, &
                [rigel_r(strip(1, modulo([s - 1, s, s + 1], strips), now)), &
                rigel_w(strip(1, s, 1 - now))], arg=0.2_real64, RIGEL_HERE)
        end do
    end do
    do s = 0, strips - 1
        call rigel_submit(summation, [rigel_r(strip(1, s, 0)), rigel_reduce(total_handle)], &
            RIGEL_HERE)
    end do

    call rigel_unregister(total_handle, RIGEL_HERE)
    call rigel_unregister(whole(0), RIGEL_HERE)
    call rigel_shutdown(RIGEL_HERE)
    print "(a, f0.3, a, f0.3)", "total heat ", total, ", hottest point ", maxval(plate)
    deallocate (plate)
end program
