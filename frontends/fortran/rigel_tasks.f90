! Codelets, submitting, and the way from Rigel's threads into Fortran procedures.
module rigel_tasks
    use rigel_c
    use rigel_errors
    use rigel_elements
    use rigel_arguments
    use rigel_buffers
    use rigel_data, only: rigel_handle
    implicit none
    private
    public :: rigel_body, rigel_callback, rigel_submit, rigel_on_device, rigel_on_worker
    public :: rigel_r, rigel_w, rigel_rw, rigel_scratch, rigel_reduce, rigel_commute
    public :: rigel_argument, rigel_fail, refuse_in_body, type_of_operand
    public :: rigel_set_reduction_codelets

    type, public :: rigel_access
        type(rigel_c_handle) :: handle = rigel_c_handle()
        integer(c_int) :: mode = 0
        integer(type_kind), private :: type = unknown_type
    end type

    ! What a body receives. It is valid until the body returns.
    type, public :: rigel_call
        type(rigel_buffer), pointer :: data(:) => null() ! one for each access, in the task's order
        integer(c_intptr_t) :: stream = 0                ! a CUDA body launches here
        integer :: worker = 0                            ! from 0; -1 if the codelet `blocks`
        integer :: device = -1                           ! from 0; -1 on a CPU
        type(c_ptr) :: late_status = c_null_ptr
        integer :: cores = 1                             ! how many threads the body may keep busy
        type(c_value), private :: arg = c_value()
        type(signature), private :: types = signature()
        type(c_ptr), private :: name = c_null_ptr
        integer(c_int), private :: result = 0
    end type

    abstract interface
        subroutine rigel_body(task)
            import
            type(rigel_call), intent(inout) :: task
        end subroutine
        subroutine rigel_callback(status, arg)
            integer, intent(in) :: status
            class(*), intent(inout), optional :: arg
        end subroutine
    end interface

    ! A value: it may be copied, and needs no freeing.
    type, public :: rigel_codelet
        private
        type(c_codelet) :: c = c_codelet()
        integer(c_int) :: status = RIGEL_OK ! of making it, which submit reports
    end type

    interface rigel_codelet
        module procedure new_codelet
    end interface

    ! The `context` of a rigel_codelet. Submit replaces it with a signature that points to it.
    type, bind(C) :: codelet_procedures
        type(c_funptr) :: cpu = c_null_funptr, cuda = c_null_funptr
        type(c_ptr) :: name = c_null_ptr
    end type

    ! Lives from submit until the task and its children have ended, if it has a callback or a deep
    ! argument.
    type :: task_remains
        procedure(rigel_callback), pointer, nopass :: callback => null()
        class(*), pointer :: callback_arg => null()
        class(*), allocatable :: argument ! owns the components that the task's bytes point to
    end type

contains

    ! `cuda` is a Fortran procedure. `cuda_body` is instead the address of a RIGEL_CUDA_BODY.
    recursive type(rigel_codelet) function new_codelet(name, cpu, cuda, cuda_body, min_capability, &
        settled, timeout, cores, blocks, no_children, one_stream) result(codelet)
        character(*), intent(in) :: name
        procedure(rigel_body), optional :: cpu, cuda
        type(c_ptr), intent(in), optional :: cuda_body
        integer, intent(in), optional :: min_capability, cores
        logical, intent(in), optional :: settled, blocks, no_children, one_stream
        real(c_double), intent(in), optional :: timeout
        type(codelet_procedures), target :: context

        context%name = kept(name)
        codelet%c = c_codelet(name=context%name, min_capability=given(min_capability), &
            cores=given(cores))
        if (present(settled)) codelet%c%settled = logical(settled, c_bool)
        if (present(blocks)) codelet%c%blocks = logical(blocks, c_bool)
        if (present(no_children)) codelet%c%no_children = logical(no_children, c_bool)
        if (present(one_stream)) codelet%c%one_stream = logical(one_stream, c_bool)
        if (present(timeout)) codelet%c%timeout = timeout
        if (present(cuda_body)) codelet%c%cuda = cuda_body
        if (present(cpu)) then
            context%cpu = c_funloc(cpu)
            codelet%c%cpu = c_funloc(run_cpu_body)
        end if
        if (present(cuda)) then
            context%cuda = c_funloc(cuda)
            codelet%c%cuda = c_cuda_body(c_funloc(run_cuda_body), context%cuda)
            if (.not. c_associated(codelet%c%cuda)) codelet%status = RIGEL_ENOMEM
            if (.not. c_has_cuda_runtime()) codelet%status = RIGEL_ESTATE
            if (present(cuda_body)) codelet%status = RIGEL_EINVAL
        end if
        codelet%c%context = c_keep(c_loc(context), c_sizeof(context))
        if (.not. c_associated(codelet%c%context)) codelet%status = RIGEL_ENOMEM
    end function

    recursive subroutine refuse_codelet(caller, status, stat, file, line)
        character(*), intent(in) :: caller
        integer(c_int), intent(in) :: status
        integer, intent(out), optional :: stat
        character(*), intent(in), optional :: file
        integer, intent(in), optional :: line
        character(message_length) :: cause

        select case (status)
        case (RIGEL_EINVAL)
            cause = "the codelet has both `cuda` and `cuda_body`; give one"
        case (RIGEL_ESTATE)
            cause = "the codelet has a `cuda` body, and the program is not linked with the "// &
                "CUDA runtime, so its launch errors would be lost; link it, or use `cuda_body`"
        case default
            cause = "out of memory for a task"
        end select
        call refuse(status, caller, cause, stat, file, line)
    end subroutine

    ! `arg` is a scalar of any type, which is copied. `callback_arg` is not copied.
    recursive subroutine rigel_submit(codelet, data, arg, priority, on, after, signals, done, &
        callback, callback_arg, stat, file, line, scope)
        type(rigel_codelet), intent(in) :: codelet
        type(rigel_access), intent(in), optional :: data(:)
        class(*), intent(in), optional, target :: arg
        integer, intent(in), optional :: priority, on
        type(rigel_event), intent(in), optional, target, contiguous :: after(:)
        type(rigel_event), intent(in), optional :: signals
        type(rigel_event), intent(inout), optional, target :: done
        procedure(rigel_callback), optional :: callback
        class(*), intent(inout), optional, target :: callback_arg
        integer, intent(out), optional :: stat
        character(*), intent(in), optional :: file
        integer, intent(in), optional :: line
        type(rigel_scope), intent(in), optional :: scope
        type(c_access), allocatable, target :: more_data(:)
        class(*), allocatable :: copy
        type(task_remains), pointer :: remains
        type(signature), target :: types
        type(element_type) :: element
        type(c_codelet), target :: typed_codelet
        type(c_task) :: task
        integer(c_int) :: status
        integer :: no_memory
        logical :: has_memory

        if (codelet%status /= RIGEL_OK) then
            call refuse_codelet("rigel_submit", codelet%status, stat, file, line)
            return
        end if
        task%size = int(c_sizeof(task), c_int32_t)
        task%codelet_size = int(c_sizeof(codelet%c), c_int32_t)
        task%priority = given(priority)
        task%on = given(on)
        if (present(after)) then
            task%after_count = size(after)
            if (task%after_count > 0) task%after = c_loc(after(1))
        end if
        if (present(signals)) task%signals = signals
        if (present(scope)) task%scope = scope
        if (present(done)) task%done = c_loc(done)

        has_memory = .true.
        types%procedures = codelet%c%context
        if (present(arg)) then
            element = element_of(arg)
            has_memory = copy_components(arg, element, copy)
            types%argument = element%type
            types%argument_is_deep = merge(1, 0, allocated(copy))
            if (element%size > 0) task%arg = c_value(c_address(arg), element%size)
        end if
        if (present(data) .and. has_memory) has_memory = list_data(data, task, more_data, types)
        typed_codelet = codelet%c
        typed_codelet%context = c_keep(c_loc(types), c_sizeof(types))
        task%codelet = c_loc(typed_codelet)
        has_memory = has_memory .and. c_associated(typed_codelet%context)

        remains => null()
        if (has_memory .and. (present(callback) .or. allocated(copy))) then
            allocate (remains, stat=no_memory)
            has_memory = no_memory == 0
        end if
        if (.not. has_memory) then
            call refuse_codelet("rigel_submit", RIGEL_ENOMEM, stat, file, line)
            return
        end if
        if (associated(remains)) then
            if (present(callback)) remains%callback => callback
            if (present(callback_arg)) remains%callback_arg => callback_arg
            if (allocated(copy)) then
                call move_alloc(copy, remains%argument)
                task%arg%ptr = c_address(remains%argument)
            end if
            task%callback = c_funloc(end_task)
            task%callback_arg = c_loc(remains)
        end if
        status = c_submit(task, kept(file), given(line))
        if (status /= RIGEL_OK .and. associated(remains)) deallocate (remains)
        call report(status, stat)
    end subroutine

    ! `start` sets its operand to the identity, and `merge` combines its second into its first.
    recursive subroutine rigel_set_reduction_codelets(handle, start, merge, stat, file, line)
        type(rigel_handle), intent(in) :: handle
        type(rigel_codelet), intent(in) :: start, merge
        integer, intent(out), optional :: stat
        character(*), intent(in), optional :: file
        integer, intent(in), optional :: line
        character(*), parameter :: caller = "rigel_set_reduction_codelets"
        type(rigel_codelet) :: steps(2)
        type(signature), target :: types
        integer :: i

        steps = [start, merge]
        do i = 1, size(steps)
            types = signature(procedures=steps(i)%c%context, operands=handle%element%type)
            steps(i)%c%context = c_keep(c_loc(types), c_sizeof(types))
            if (.not. c_associated(steps(i)%c%context)) steps(i)%status = RIGEL_ENOMEM
            if (steps(i)%status /= RIGEL_OK) then
                call refuse_codelet(caller, steps(i)%status, stat, file, line)
                return
            end if
        end do
        call report(c_set_reduction_codelets(handle%c, steps(1)%c, steps(2)%c, c_sizeof(start%c), &
            kept(file), given(line)), stat)
    end subroutine

    ! Puts the accesses into the task, and their types into the signature. False without memory.
    recursive logical function list_data(data, task, more_data, types) result(is_done)
        type(rigel_access), intent(in) :: data(:)
        type(c_task), intent(inout) :: task
        type(c_access), allocatable, target, intent(inout) :: more_data(:)
        type(signature), intent(inout) :: types
        integer :: i, no_memory

        is_done = .false.
        if (size(data) > RIGEL_INLINE_DATA) then
            allocate (more_data(RIGEL_INLINE_DATA + 1:size(data)), stat=no_memory)
            if (no_memory /= 0) return
            task%more_data = c_loc(more_data)
            task%more_count = size(more_data)
        end if
        do i = 1, size(data)
            if (i <= RIGEL_INLINE_DATA) then
                task%data(i) = c_access(data(i)%handle, data(i)%mode)
            else
                more_data(i) = c_access(data(i)%handle, data(i)%mode)
            end if
            if (.not. sign_operand(types, i, data(i)%type)) return
        end do
        is_done = .true.
    end function

    elemental type(rigel_access) function rigel_r(handle)
        type(rigel_handle), intent(in) :: handle

        rigel_r = rigel_access(handle%c, RIGEL_READ, handle%element%type)
    end function

    elemental type(rigel_access) function rigel_w(handle)
        type(rigel_handle), intent(in) :: handle

        rigel_w = rigel_access(handle%c, RIGEL_WRITE, handle%element%type)
    end function

    elemental type(rigel_access) function rigel_rw(handle)
        type(rigel_handle), intent(in) :: handle

        rigel_rw = rigel_access(handle%c, RIGEL_READ_WRITE, handle%element%type)
    end function

    elemental type(rigel_access) function rigel_scratch(handle)
        type(rigel_handle), intent(in) :: handle

        rigel_scratch = rigel_access(handle%c, RIGEL_SCRATCH_SPACE, handle%element%type)
    end function

    elemental type(rigel_access) function rigel_reduce(handle)
        type(rigel_handle), intent(in) :: handle

        rigel_reduce = rigel_access(handle%c, RIGEL_REDUCTION, handle%element%type)
    end function

    elemental type(rigel_access) function rigel_commute(handle)
        type(rigel_handle), intent(in) :: handle

        rigel_commute = rigel_access(handle%c, RIGEL_COMMUTING_WRITE, handle%element%type)
    end function

    pure integer function rigel_on_device(device)
        integer, intent(in) :: device

        rigel_on_device = 4*device + 3
    end function

    pure integer function rigel_on_worker(worker)
        integer, intent(in) :: worker

        rigel_on_worker = 4*worker + 4
    end function

    ! ---- Inside a body ---------------------------------------------------------------------------

    ! Copies the task's argument into a variable of the type that was submitted.
    recursive subroutine rigel_argument(task, value, stat)
        type(rigel_call), intent(inout) :: task
        class(*), intent(inout) :: value
        integer, intent(out), optional :: stat
        character(message_length) :: cause

        if (size_of(value) /= task%arg%size) then
            write (cause, "(2(a, i0))") "the argument has ", task%arg%size, &
                " bytes, and the variable has ", size_of(value)
        else if (.not. is_of_type(value, task%types%argument)) then
            cause = mismatch("argument", task%types%argument, "variable", value)
        else
            if (task%types%argument_is_deep /= 0) then
                call assign_argument(value, task%arg%ptr, task%arg%size)
            else if (task%arg%size > 0) then
                call c_copy(value, task%arg%ptr, task%arg%size)
            end if
            call report(RIGEL_OK, stat)
            return
        end if
        call refuse_in_body(task, "rigel_argument", cause, stat)
    end subroutine

    recursive integer(type_kind) function type_of_operand(task, number)
        type(rigel_call), intent(in) :: task
        integer, intent(in) :: number

        type_of_operand = operand_type(task%types, number)
    end function

    ! Fails the task with these words once the body returns.
    recursive subroutine rigel_fail(task, message)
        type(rigel_call), intent(inout) :: task
        character(*), intent(in) :: message

        task%result = c_fail(trim(message)//c_null_char)
    end subroutine

    ! With `stat` the task fails. Without it the body would go on blindly, so the program stops.
    recursive subroutine refuse_in_body(task, caller, cause, stat)
        type(rigel_call), intent(inout) :: task
        character(*), intent(in) :: caller, cause
        integer, intent(out), optional :: stat
        character(message_length) :: name

        name = ""
        if (c_associated(task%name)) call copy_text(task%name, name)
        call rigel_fail(task, caller//' in "'//trim(name)//'": '//cause)
        call report(RIGEL_EINVAL, stat)
    end subroutine

    recursive integer(c_int) function run_cpu_body(c) bind(C, name="")
        type(c_call), intent(in) :: c

        run_cpu_body = run_body(c, on_gpu=.false.)
    end function

    recursive integer(c_int) function run_cuda_body(c) bind(C, name="")
        type(c_call), intent(in) :: c

        run_cuda_body = run_body(c, on_gpu=.true.)
    end function

    recursive integer(c_int) function run_body(c, on_gpu)
        type(c_call), intent(in) :: c
        logical, intent(in) :: on_gpu
        type(signature), pointer :: types
        type(codelet_procedures), pointer :: context
        procedure(rigel_body), pointer :: body
        type(rigel_buffer), target :: no_data(0)
        type(rigel_call) :: task
        type(buffers_in_use), target :: used

        call c_f_pointer(c%context, types)
        call c_f_pointer(types%procedures, context)
        if (on_gpu) then
            call c_f_procpointer(context%cuda, body)
        else
            call c_f_procpointer(context%cpu, body)
        end if
        task%data => no_data
        if (c%count > 0) call c_f_pointer(c%data, task%data, [c%count])
        task%stream = c%stream
        task%worker = c%worker
        task%device = c%device
        task%late_status = c%late_status
        task%cores = c%cores
        task%arg = c_value(c%arg, c%arg_size)
        task%name = context%name
        task%types = types
        used = buffers_in_use(task%data, types)
        call begin_use(used)
        call body(task)
        call end_use(used)
        run_body = task%result
    end function

    recursive subroutine end_task(arg, status) bind(C, name="")
        type(c_ptr), value :: arg
        integer(c_int), value :: status
        type(task_remains), pointer :: remains

        call c_f_pointer(arg, remains)
        if (associated(remains%callback)) then
            if (associated(remains%callback_arg)) then
                call remains%callback(int(status), remains%callback_arg)
            else
                call remains%callback(int(status))
            end if
        end if
        ! A body that has passed its time limit still runs, and may yet read its argument.
        if (status /= RIGEL_ETIMEOUT .or. .not. allocated(remains%argument)) deallocate (remains)
    end subroutine
end module
