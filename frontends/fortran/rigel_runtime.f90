! Starting, stopping, waiting, and events.
module rigel_runtime
    use rigel_c
    use rigel_errors
    implicit none
    private
    public :: rigel_init, rigel_shutdown, rigel_version, rigel_worker_count, rigel_device_count
    public :: rigel_wait_all, rigel_wait_children, rigel_cancel, rigel_cancel_all
    public :: rigel_event_create, rigel_event_signal, rigel_wait, rigel_wait_for, rigel_try_wait

    ! What is left out has its default, and the environment wins. See docs/settings.md.
    type, public :: rigel_config
        integer :: cpu_workers = 0, cuda_count = 0, cuda_streams = 0, window = 0, dump_signal = 0
        integer(c_size_t) :: cuda_memory = 0
        real(c_double) :: stall_time = 0, task_timeout = 0
        logical :: stats = .false.
        character(:), allocatable :: cuda_devices, sim, bind, log, check, sched, trace, graph
        integer(c_size_t) :: host_memory = 0
        character(:), allocatable :: spill_dir, save_task, run_task
    end type

contains

    recursive subroutine rigel_init(config, stat, file, line)
        type(rigel_config), intent(in), optional :: config
        integer, intent(out), optional :: stat
        character(*), intent(in), optional :: file
        integer, intent(in), optional :: line
        type(c_config) :: c

        if (present(config)) then
            c = c_config(cpu_workers=config%cpu_workers, cuda_count=config%cuda_count, &
                cuda_streams=config%cuda_streams, cuda_memory=config%cuda_memory, &
                stats=logical(config%stats, c_bool), window=config%window, &
                stall_time=config%stall_time, task_timeout=config%task_timeout, &
                dump_signal=config%dump_signal, host_memory=config%host_memory)
            if (allocated(config%cuda_devices)) c%cuda_devices = kept(config%cuda_devices)
            if (allocated(config%sim)) c%sim = kept(config%sim)
            if (allocated(config%bind)) c%bind = kept(config%bind)
            if (allocated(config%log)) c%log = kept(config%log)
            if (allocated(config%check)) c%check = kept(config%check)
            if (allocated(config%sched)) c%sched = kept(config%sched)
            if (allocated(config%trace)) c%trace = kept(config%trace)
            if (allocated(config%graph)) c%graph = kept(config%graph)
            if (allocated(config%spill_dir)) c%spill_dir = kept(config%spill_dir)
            if (allocated(config%save_task)) c%save_task = kept(config%save_task)
            if (allocated(config%run_task)) c%run_task = kept(config%run_task)
        end if
        call report(c_init(c, c_sizeof(c), kept(file), given(line)), stat)
    end subroutine

    recursive subroutine rigel_shutdown(stat, file, line)
        integer, intent(out), optional :: stat
        character(*), intent(in), optional :: file
        integer, intent(in), optional :: line

        call report(c_shutdown(kept(file), given(line)), stat)
    end subroutine

    recursive function rigel_version() result(text)
        character(c_strlen(c_version())) :: text

        call copy_text(c_version(), text)
    end function

    recursive integer function rigel_worker_count()
        rigel_worker_count = c_worker_count()
    end function

    recursive integer function rigel_device_count()
        rigel_device_count = c_device_count()
    end function

    recursive subroutine rigel_wait_all(stat, file, line)
        integer, intent(out), optional :: stat
        character(*), intent(in), optional :: file
        integer, intent(in), optional :: line

        call report(c_wait_all(kept(file), given(line)), stat)
    end subroutine

    ! For a body. Its task fails with a child whatever it does, so it need only return then.
    recursive subroutine rigel_wait_children(stat, file, line)
        integer, intent(out), optional :: stat
        character(*), intent(in), optional :: file
        integer, intent(in), optional :: line

        call report(c_wait_children(kept(file), given(line)), stat)
    end subroutine

    recursive subroutine rigel_cancel(done, stat, file, line)
        type(rigel_event), intent(in) :: done
        integer, intent(out), optional :: stat
        character(*), intent(in), optional :: file
        integer, intent(in), optional :: line

        call report(c_cancel(done, kept(file), given(line)), stat)
    end subroutine

    recursive subroutine rigel_cancel_all(stat, file, line)
        integer, intent(out), optional :: stat
        character(*), intent(in), optional :: file
        integer, intent(in), optional :: line

        call report(c_cancel_all(kept(file), given(line)), stat)
    end subroutine

    recursive subroutine rigel_event_create(event, name, stat, file, line)
        type(rigel_event), intent(out) :: event
        character(*), intent(in), optional :: name
        integer, intent(out), optional :: stat
        character(*), intent(in), optional :: file
        integer, intent(in), optional :: line
        character(kind=c_char, len=message_length), target :: room

        call report(c_event_create(event, lent(name, room), kept(file), given(line)), stat)
    end subroutine

    ! Any `outcome` but RIGEL_OK, the default, fails what waits for the event.
    recursive subroutine rigel_event_signal(event, outcome, stat, file, line)
        type(rigel_event), intent(in) :: event
        integer, intent(in), optional :: outcome
        integer, intent(out), optional :: stat
        character(*), intent(in), optional :: file
        integer, intent(in), optional :: line

        call report(c_event_signal(event, given(outcome), kept(file), given(line)), stat)
    end subroutine

    recursive subroutine rigel_wait(event, stat, file, line)
        type(rigel_event), intent(in) :: event
        integer, intent(out), optional :: stat
        character(*), intent(in), optional :: file
        integer, intent(in), optional :: line

        call report(c_wait(event, kept(file), given(line)), stat)
    end subroutine

    recursive subroutine rigel_wait_for(event, seconds, stat, file, line)
        type(rigel_event), intent(in) :: event
        real(c_double), intent(in) :: seconds
        integer, intent(out), optional :: stat
        character(*), intent(in), optional :: file
        integer, intent(in), optional :: line

        call report(c_wait_for(event, seconds, kept(file), given(line)), stat)
    end subroutine

    ! `stat` is RIGEL_EBUSY while the event is pending.
    recursive subroutine rigel_try_wait(event, stat, file, line)
        type(rigel_event), intent(in) :: event
        integer, intent(out) :: stat
        character(*), intent(in), optional :: file
        integer, intent(in), optional :: line

        call report(c_try_wait(event, kept(file), given(line)), stat)
    end subroutine
end module
