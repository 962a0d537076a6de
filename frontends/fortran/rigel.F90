! The `rigel` module. Compile this file alone: it includes the others.
!
! Each call does what its namesake in rigel.h does, and takes three more optional arguments:
!   stat        receives the status, and rigel_error_message() then has the cause. Without it, a
!               failure prints the cause and stops the program, as with ALLOCATE.
!   file, line  where the call stands, for messages. RIGEL_HERE in rigel_here.inc supplies both.
!
! Procedures are RECURSIVE so that no compiler gives them static storage: many threads run them.

#include "rigel_c.f90"
#include "rigel_errors.f90"
#include "rigel_runtime.f90"
#include "rigel_scopes.f90"
#include "rigel_elements.f90"
#include "rigel_arguments.f90"
#include "rigel_buffers.f90"
#include "rigel_data.f90"
#include "rigel_tasks.f90"
#include "rigel_views.f90"

module rigel_real32
#define ELEMENT real(c_float)
#include "rigel_typed.inc"
end module

module rigel_real64
#define ELEMENT real(c_double)
#include "rigel_typed.inc"
end module

module rigel_complex32
#define ELEMENT complex(c_float_complex)
#include "rigel_typed.inc"
end module

module rigel_complex64
#define ELEMENT complex(c_double_complex)
#include "rigel_typed.inc"
end module

module rigel_integer32
#define ELEMENT integer(c_int32_t)
#include "rigel_typed.inc"
end module

module rigel_integer64
#define ELEMENT integer(c_int64_t)
#include "rigel_typed.inc"
end module

module rigel
    use rigel_c, only: rigel_buffer, rigel_event, rigel_scope, rigel_c_handle, RIGEL_NO_LIMIT, &
        RIGEL_OK, RIGEL_EINVAL, RIGEL_ESTATE, RIGEL_ENOMEM, RIGEL_ESYSTEM, RIGEL_EBUSY, &
        RIGEL_ENOWORKER, RIGEL_EDEADLOCK, RIGEL_ETASK, RIGEL_ELAUNCH, RIGEL_EDEVICE, &
        RIGEL_ETIMEOUT, RIGEL_ECANCELED, RIGEL_ECHECK, RIGEL_NONE, RIGEL_READ, RIGEL_WRITE, &
        RIGEL_READ_WRITE, RIGEL_SUM, RIGEL_MIN, RIGEL_MAX, RIGEL_ON_CPU, RIGEL_ON_GPU
    use rigel_errors, only: rigel_error_message, rigel_status_name
    use rigel_runtime
    use rigel_scopes
    use rigel_data, only: rigel_handle, rigel_register, rigel_register_temporary, rigel_partition, &
        rigel_unpartition, rigel_set_reduction, rigel_set_custom_reduction, rigel_identity, &
        rigel_combine, rigel_prefetch, rigel_write_back, rigel_discard, rigel_unregister, &
        rigel_unregister_async, rigel_detach, rigel_release, rigel_pin, rigel_unpin, rigel_halo, &
        rigel_register_file
    use rigel_tasks, only: rigel_call, rigel_body, rigel_callback, rigel_codelet, rigel_submit, &
        rigel_access, rigel_r, rigel_w, rigel_rw, rigel_scratch, rigel_reduce, rigel_commute, &
        rigel_on_device, rigel_on_worker, rigel_argument, rigel_fail, rigel_set_reduction_codelets
    use rigel_views, only: rigel_acquire, rigel_acquire_for
    use rigel_real32
    use rigel_real64
    use rigel_complex32
    use rigel_complex64
    use rigel_integer32
    use rigel_integer64
    implicit none
end module
