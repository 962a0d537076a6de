! Prints a line of numbers for each entry of layout.inc. The variables have the C structs' names.
module layout
    implicit none

contains

    subroutine print_layout()
        use rigel_c, f_event => rigel_event, f_buffer => rigel_buffer, f_scope => rigel_scope
        use rigel, only: rigel_on_device, rigel_on_worker
        type(rigel_c_handle), target :: rigel_handle
        type(f_event), target :: rigel_event
        type(f_scope), target :: rigel_scope
        type(c_access), target :: rigel_access
        type(f_buffer), target :: rigel_buffer
        type(c_config), target :: rigel_config
        type(c_grid), target :: rigel_grid
        type(c_call), target :: rigel_call
        type(c_codelet), target :: rigel_codelet
        type(c_value), target :: rigel_value
        type(c_task), target :: rigel_task

#define ADDRESS(x) transfer(c_loc(x), 0_c_intptr_t)
#define STRUCT(s) print "(i0)", c_sizeof(s)
#define FIELD(s, f) print "(i0, 1x, i0)", ADDRESS(s%f) - ADDRESS(s), size(transfer(s%f, ["b"]))
#define CONSTANT(value) print "(i0)", int(value, c_long)
#include "layout.inc"
    end subroutine
end module
