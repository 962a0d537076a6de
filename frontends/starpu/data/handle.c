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

rigel_replica_info replica_of(const data_record *handle, int device) {
    rigel_replica_info replica;
    require(rigel_get_replica(handle->rigel, device, &replica));
    return replica;
}

rigel_status acquire_and_release(call_site site, const data_record *handle, rigel_mode mode) {
    rigel_status status = AS(site, rigel_acquire_at, handle->rigel, mode, NULL);
    return status ? status : AS(site, rigel_release_at, handle->rigel);
}

rigel_handle starpu_rigel_handle(starpu_data_handle_t handle) {
    require_handle(UNSITED, handle);
    note_shared_handle();
    /* From here on the caller may write through Rigel's API, which the layer does not see. */
    handle_set_flag(handle, IS_UNINITIALIZED, false);
    return handle->rigel;
}
