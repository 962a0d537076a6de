#include "data/handle.h"

#include <starpu_rigel.h>

data_record *dummy_handle;

int check_handle(call_site site, const data_record *handle) {
    int error = check_up(site);
    if (!error && (!handle || !handle->ops))
        return refuse(site, EINVAL, "the handle %s",
                      handle ? "was unregistered, or is a piece of a cut that has ended"
                             : "is NULL");
    if (!error && has_lost_ops(handle))
        return refuse(site, EINVAL, "the library with the handle's interface was unloaded");
    return error;
}

rigel_handle starpu_rigel_handle(starpu_data_handle_t handle) {
    require_handle(UNSITED, handle);
    note_shared_handle();
    atomic_fetch_and(&handle->flags,
                     ~(unsigned)IS_UNINITIALIZED); /* writes may go unseen from here */
    return handle->rigel;
}
