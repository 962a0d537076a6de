! rigel.h and support.c as Fortran sees them. tests/frontends/fortran/layout.F90 checks types and constants.
module rigel_c
    use, intrinsic :: iso_c_binding
    implicit none

    enum, bind(C)
        enumerator :: RIGEL_OK = 0, RIGEL_EINVAL, RIGEL_ESTATE, RIGEL_ENOMEM, RIGEL_ESYSTEM, &
            RIGEL_EBUSY, RIGEL_ENOWORKER, RIGEL_EDEADLOCK, RIGEL_ETASK, RIGEL_ELAUNCH, &
            RIGEL_EDEVICE, RIGEL_ETIMEOUT, RIGEL_ECANCELED, RIGEL_ECHECK
        enumerator :: RIGEL_UNTYPED = 0, RIGEL_FLOAT, RIGEL_DOUBLE, RIGEL_INT32, RIGEL_INT64
        enumerator :: RIGEL_SUM = 101, RIGEL_MIN, RIGEL_MAX
        enumerator :: RIGEL_READ = 1, RIGEL_WRITE, RIGEL_READ_WRITE, RIGEL_SCRATCH_SPACE, &
            RIGEL_REDUCTION = 8, RIGEL_COMMUTING_WRITE = 16
        enumerator :: RIGEL_ON_CPU = 1, RIGEL_ON_GPU
        enumerator :: RIGEL_NONE = -1, RIGEL_INLINE_DATA = 8
    end enum
    real(c_double), parameter :: RIGEL_NO_LIMIT = 1e9_c_double

    type, bind(C) :: rigel_c_handle
        integer(c_int32_t) :: index = 0, generation = 0
    end type

    type, bind(C) :: rigel_event
        integer(c_int64_t) :: serial = 0, slot = 0
    end type

    type, bind(C) :: rigel_scope
        integer(c_int32_t) :: index = 0, generation = 0
    end type

    type, bind(C) :: c_access
        type(rigel_c_handle) :: handle = rigel_c_handle()
        integer(c_int) :: mode = 0
    end type

    type, bind(C) :: rigel_buffer
        type(c_ptr) :: ptr = c_null_ptr
        integer(c_size_t) :: nx = 0, ny = 1, nz = 1, ldy = 0, ldz = 0, element_size = 0
    end type

    type, bind(C) :: c_config
        integer(c_size_t) :: size = 0
        integer(c_int) :: cpu_workers = 0, cuda_count = 0
        type(c_ptr) :: cuda_devices = c_null_ptr
        integer(c_int) :: cuda_streams = 0
        integer(c_size_t) :: cuda_memory = 0
        type(c_ptr) :: sim = c_null_ptr, bind = c_null_ptr, log = c_null_ptr
        logical(c_bool) :: stats = .false.
        integer(c_int) :: window = 0
        real(c_double) :: stall_time = 0, task_timeout = 0
        integer(c_int) :: dump_signal = 0
        type(c_ptr) :: check = c_null_ptr, sched = c_null_ptr, trace = c_null_ptr, graph = c_null_ptr
        integer(c_size_t) :: host_memory = 0
        type(c_ptr) :: spill_dir = c_null_ptr, save_task = c_null_ptr, run_task = c_null_ptr
    end type

    type, bind(C) :: c_grid
        integer(c_size_t) :: size = 0, parts(3) = 0
        type(c_ptr) :: lengths(3) = c_null_ptr
    end type

    type, bind(C) :: c_call
        type(c_ptr) :: data
        integer(c_size_t) :: count
        type(c_ptr) :: arg
        integer(c_size_t) :: arg_size
        integer(c_intptr_t) :: stream
        integer(c_int) :: worker, device
        type(c_ptr) :: late_status, context
        integer(c_int) :: cores
    end type

    type, bind(C) :: c_codelet
        integer(c_size_t) :: size = 0
        type(c_ptr) :: name = c_null_ptr
        type(c_funptr) :: cpu = c_null_funptr
        type(c_ptr) :: cuda = c_null_ptr
        integer(c_int) :: min_capability = 0
        type(c_funptr) :: accepts = c_null_funptr
        logical(c_bool) :: settled = .false., capturable = .false.
        real(c_double) :: timeout = 0
        type(c_ptr) :: context = c_null_ptr
        integer(c_size_t) :: data_count = 0, arg_size = 0
        integer(c_int) :: cores = 0
        logical(c_bool) :: blocks = .false., no_children = .false., one_stream = .false.
        type(c_ptr) :: packing = c_null_ptr
    end type

    type, bind(C) :: c_value
        type(c_ptr) :: ptr = c_null_ptr
        integer(c_size_t) :: size = 0
    end type

    type, bind(C) :: c_task
        integer(c_int32_t) :: size = 0, codelet_size = 0
        type(c_ptr) :: codelet = c_null_ptr
        type(c_access) :: data(RIGEL_INLINE_DATA + 1) = c_access()
        type(c_ptr) :: more_data = c_null_ptr
        integer(c_size_t) :: more_count = 0
        type(c_value) :: arg = c_value()
        integer(c_int) :: priority = 0, on = 0
        type(c_ptr) :: after = c_null_ptr
        integer(c_size_t) :: after_count = 0
        type(rigel_event) :: signals = rigel_event()
        type(c_ptr) :: done = c_null_ptr
        type(c_funptr) :: callback = c_null_funptr
        type(c_ptr) :: callback_arg = c_null_ptr
        type(rigel_scope) :: scope = rigel_scope()
    end type

    interface
        pure type(c_ptr) function c_error_message() bind(C, name="rigel_error_message")
            import
        end function
        pure type(c_ptr) function c_status_name(status) bind(C, name="rigel_status_name")
            import
            integer(c_int), value :: status
        end function
        pure type(c_ptr) function c_version() bind(C, name="rigel_version")
            import
        end function
        integer(c_int) function c_fail(message) bind(C, name="rigel_fail")
            import
            character(kind=c_char), intent(in) :: message(*)
        end function
        integer(c_int) function c_refuse(status, message) bind(C, name="rigel_refuse")
            import
            integer(c_int), value :: status
            character(kind=c_char), intent(in) :: message(*)
        end function
        integer(c_int) function c_init(config, size, file, line) bind(C, name="rigel_init_at")
            import
            type(c_config), intent(in) :: config
            integer(c_size_t), value :: size
            type(c_ptr), value :: file
            integer(c_int), value :: line
        end function
        integer(c_int) function c_shutdown(file, line) bind(C, name="rigel_shutdown_at")
            import
            type(c_ptr), value :: file
            integer(c_int), value :: line
        end function
        integer(c_int) function c_register(handle, name, ptr, nx, ny, nz, ldy, ldz, &
            element_size, file, line) bind(C, name="rigel_register_at")
            import
            type(rigel_c_handle), intent(inout) :: handle
            type(c_ptr), value :: name, ptr, file
            integer(c_size_t), value :: nx, ny, nz, ldy, ldz, element_size
            integer(c_int), value :: line
        end function
        integer(c_int) function c_register_on_device(handle, name, device, buffer, file, line) &
            bind(C, name="rigel_register_on_device_at")
            import
            type(rigel_c_handle), intent(inout) :: handle
            type(c_ptr), value :: name, file
            integer(c_int), value :: device, line
            type(rigel_buffer), intent(in) :: buffer
        end function
        integer(c_int) function c_register_file(handle, name, path, offset, mode, shape, file, line) &
            bind(C, name="rigel_register_file_at")
            import
            type(rigel_c_handle), intent(inout) :: handle
            type(c_ptr), value :: name, file
            character(kind=c_char), intent(in) :: path(*)
            integer(c_int64_t), value :: offset
            integer(c_int), value :: mode, line
            type(rigel_buffer), intent(in) :: shape
        end function
        integer(c_int) function c_partition(whole, pieces, room, grid, size, file, line) &
            bind(C, name="rigel_partition_at")
            import
            type(rigel_c_handle), value :: whole
            type(rigel_c_handle), intent(inout) :: pieces(*)
            type(c_grid), intent(in) :: grid
            integer(c_size_t), value :: room, size
            type(c_ptr), value :: file
            integer(c_int), value :: line
        end function
        integer(c_int) function c_halo(halo, piece, x, y, z, file, line) &
            bind(C, name="rigel_halo_at")
            import
            type(rigel_c_handle), intent(inout) :: halo
            type(rigel_c_handle), value :: piece
            integer(c_size_t), value :: x, y, z
            type(c_ptr), value :: file
            integer(c_int), value :: line
        end function
        integer(c_int) function c_unpartition(handle, file, line) &
            bind(C, name="rigel_unpartition_at")
            import
            type(rigel_c_handle), value :: handle
            type(c_ptr), value :: file
            integer(c_int), value :: line
        end function
        integer(c_int) function c_set_type(handle, type, file, line) &
            bind(C, name="rigel_set_type_at")
            import
            type(rigel_c_handle), value :: handle
            integer(c_int), value :: type, line
            type(c_ptr), value :: file
        end function
        integer(c_int) function c_set_reduction(handle, operation, type, file, line) &
            bind(C, name="rigel_set_reduction_at")
            import
            type(rigel_c_handle), value :: handle
            integer(c_int), value :: operation, type, line
            type(c_ptr), value :: file
        end function
        integer(c_int) function c_set_custom_reduction(handle, identity, combine, arg, file, line) &
            bind(C, name="rigel_set_custom_reduction_at")
            import
            type(rigel_c_handle), value :: handle
            type(c_funptr), value :: identity, combine
            type(c_ptr), value :: arg, file
            integer(c_int), value :: line
        end function
        integer(c_int) function c_set_reduction_codelets(handle, start, merge, codelet_size, file, &
            line) bind(C, name="rigel_set_reduction_codelets_at")
            import
            type(rigel_c_handle), value :: handle
            type(c_codelet), intent(in) :: start, merge
            integer(c_size_t), value :: codelet_size
            type(c_ptr), value :: file
            integer(c_int), value :: line
        end function
        integer(c_int) function c_prefetch(handle, device, file, line) &
            bind(C, name="rigel_prefetch_at")
            import
            type(rigel_c_handle), value :: handle
            integer(c_int), value :: device, line
            type(c_ptr), value :: file
        end function
        integer(c_int) function c_write_back(handle, file, line) bind(C, name="rigel_write_back_at")
            import
            type(rigel_c_handle), value :: handle
            type(c_ptr), value :: file
            integer(c_int), value :: line
        end function
        integer(c_int) function c_discard(handle, file, line) bind(C, name="rigel_discard_at")
            import
            type(rigel_c_handle), value :: handle
            type(c_ptr), value :: file
            integer(c_int), value :: line
        end function
        integer(c_int) function c_pin(ptr, bytes) bind(C, name="rigel_pin")
            import
            type(c_ptr), value :: ptr
            integer(c_size_t), value :: bytes
        end function
        integer(c_int) function c_unpin(ptr) bind(C, name="rigel_unpin")
            import
            type(c_ptr), value :: ptr
        end function
        integer(c_int) function c_unregister(handle, file, line) bind(C, name="rigel_unregister_at")
            import
            type(rigel_c_handle), value :: handle
            type(c_ptr), value :: file
            integer(c_int), value :: line
        end function
        integer(c_int) function c_unregister_async(handle, file, line) &
            bind(C, name="rigel_unregister_async_at")
            import
            type(rigel_c_handle), value :: handle
            type(c_ptr), value :: file
            integer(c_int), value :: line
        end function
        integer(c_int) function c_submit(task, file, line) bind(C, name="rigel_submit_at")
            import
            type(c_task), intent(in) :: task
            type(c_ptr), value :: file
            integer(c_int), value :: line
        end function
        integer(c_int) function c_wait_all(file, line) bind(C, name="rigel_wait_all_at")
            import
            type(c_ptr), value :: file
            integer(c_int), value :: line
        end function
        integer(c_int) function c_cancel(done, file, line) bind(C, name="rigel_cancel_at")
            import
            type(rigel_event), value :: done
            type(c_ptr), value :: file
            integer(c_int), value :: line
        end function
        integer(c_int) function c_cancel_all(file, line) bind(C, name="rigel_cancel_all_at")
            import
            type(c_ptr), value :: file
            integer(c_int), value :: line
        end function
        integer(c_int) function c_wait_children(file, line) bind(C, name="rigel_wait_children_at")
            import
            type(c_ptr), value :: file
            integer(c_int), value :: line
        end function
        integer(c_int) function c_scope_create(scope, name, workers, count, file, line) &
            bind(C, name="rigel_scope_create_at")
            import
            type(rigel_scope), intent(inout) :: scope
            type(c_ptr), value :: name, workers
            integer(c_size_t), value :: count
            type(c_ptr), value :: file
            integer(c_int), value :: line
        end function
        integer(c_int) function c_scope_wait_for(scope, seconds, file, line) &
            bind(C, name="rigel_scope_wait_for_at")
            import
            type(rigel_scope), value :: scope
            real(c_double), value :: seconds
            type(c_ptr), value :: file
            integer(c_int), value :: line
        end function
        integer(c_int) function c_scope_cancel(scope, file, line) &
            bind(C, name="rigel_scope_cancel_at")
            import
            type(rigel_scope), value :: scope
            type(c_ptr), value :: file
            integer(c_int), value :: line
        end function
        integer(c_int) function c_scope_free(scope, file, line) bind(C, name="rigel_scope_free_at")
            import
            type(rigel_scope), value :: scope
            type(c_ptr), value :: file
            integer(c_int), value :: line
        end function
        integer(c_int) function c_event_create(event, name, file, line) &
            bind(C, name="rigel_event_create_at")
            import
            type(rigel_event), intent(inout) :: event
            type(c_ptr), value :: name, file
            integer(c_int), value :: line
        end function
        integer(c_int) function c_event_signal(event, status, file, line) &
            bind(C, name="rigel_event_signal_at")
            import
            type(rigel_event), value :: event
            integer(c_int), value :: status, line
            type(c_ptr), value :: file
        end function
        integer(c_int) function c_wait(event, file, line) bind(C, name="rigel_wait_at")
            import
            type(rigel_event), value :: event
            type(c_ptr), value :: file
            integer(c_int), value :: line
        end function
        integer(c_int) function c_wait_for(event, seconds, file, line) &
            bind(C, name="rigel_wait_for_at")
            import
            type(rigel_event), value :: event
            real(c_double), value :: seconds
            type(c_ptr), value :: file
            integer(c_int), value :: line
        end function
        integer(c_int) function c_try_wait(event, file, line) bind(C, name="rigel_try_wait_at")
            import
            type(rigel_event), value :: event
            type(c_ptr), value :: file
            integer(c_int), value :: line
        end function
        integer(c_int) function c_acquire(handle, mode, buffer, file, line) &
            bind(C, name="rigel_acquire_at")
            import
            type(rigel_c_handle), value :: handle
            integer(c_int), value :: mode, line
            type(rigel_buffer), intent(inout) :: buffer
            type(c_ptr), value :: file
        end function
        integer(c_int) function c_acquire_for(handle, mode, buffer, seconds, file, line) &
            bind(C, name="rigel_acquire_for_at")
            import
            type(rigel_c_handle), value :: handle
            integer(c_int), value :: mode
            type(rigel_buffer), intent(inout) :: buffer
            real(c_double), value :: seconds
            type(c_ptr), value :: file
            integer(c_int), value :: line
        end function
        integer(c_int) function c_detach(handle, file, line) bind(C, name="rigel_detach_at")
            import
            type(rigel_c_handle), value :: handle
            type(c_ptr), value :: file
            integer(c_int), value :: line
        end function
        integer(c_int) function c_release(handle, file, line) bind(C, name="rigel_release_at")
            import
            type(rigel_c_handle), value :: handle
            type(c_ptr), value :: file
            integer(c_int), value :: line
        end function
        integer(c_int) function c_worker_count() bind(C, name="rigel_worker_count")
            import
        end function
        integer(c_int) function c_device_count() bind(C, name="rigel_device_count")
            import
        end function
        type(c_ptr) function c_keep(bytes, size) bind(C, name="rigel_fortran_keep")
            import
            type(c_ptr), value :: bytes
            integer(c_size_t), value :: size
        end function
        type(c_ptr) function c_address(variable) bind(C, name="rigel_fortran_address")
            import
            type(*), target :: variable
        end function
        type(c_ptr) function c_first_type() bind(C, name="rigel_fortran_first_type")
            import
        end function
        subroutine c_add_type(listed, next) bind(C, name="rigel_fortran_add_type")
            import
            type(c_ptr), value :: listed
            type(c_ptr), intent(out) :: next
        end subroutine
        type(c_ptr) function c_own_list() bind(C, name="rigel_fortran_own_list")
            import
        end function
        logical(c_bool) function c_same_bytes(variable, other, size) &
            bind(C, name="rigel_fortran_same_bytes")
            import
            type(*), intent(in) :: variable
            type(c_ptr), value :: other
            integer(c_size_t), value :: size
        end function
        type(c_ptr) function c_cuda_body(body, procedure) bind(C, name="rigel_fortran_cuda_body")
            import
            type(c_funptr), value :: body, procedure
        end function
        logical(c_bool) function c_has_cuda_runtime() bind(C, name="rigel_fortran_has_cuda_runtime")
            import
        end function
        pure integer(c_size_t) function c_strlen(text) bind(C, name="strlen")
            import
            type(c_ptr), value :: text
        end function
        subroutine c_copy(to, from, size) bind(C, name="rigel_fortran_copy")
            import
            type(*), intent(inout) :: to
            type(c_ptr), value :: from
            integer(c_size_t), value :: size
        end subroutine
    end interface
end module
