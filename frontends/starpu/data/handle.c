#include "data/handle.h"

#include "../../common/buffers.h"
#include "data/memory.h"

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

void handle_note_write(call_site site, data_record *handle) {
    if (handle->halo_keeper)
        handle->halo_keeper->gives_up_halos = true;
    if (handle->other_users)
        die(site, "the handle is read-only, and several calls of starpu_data_dup_ro share it");
    if (handle_flags(handle) & (HAS_SNAPSHOT | IS_SNAPSHOT | IS_NEUTRAL))
        handle_set_flag(handle, HAS_SNAPSHOT | IS_SNAPSHOT | IS_NEUTRAL, false);
}

bool handle_shows_its_writes(const data_record *handle) {
    return !handle->whole && !handle->was_cut && !handle->is_exported &&
           !(handle_flags(handle) & (IS_LOOSE | IS_GUARDED)) && !handle_is_shared(handle);
}

bool handle_is_shared(const data_record *handle) {
    rigel_handle_info info;
    return !tolerate(rigel_get_handle(handle->rigel, &info)) && info.is_shared;
}

bool has_contents(rigel_handle handle) {
    rigel_handle_info info;
    return !tolerate(rigel_get_handle(handle, &info)) && info.has_contents;
}

/* Under StarPU-MPI a gap may be what another rank has written, and must stay an error. A loose read
 * may be submitted before the write that it follows. */
bool handle_fill_gaps(call_site site, data_record *handle) {
    if (!(handle->whole || handle->was_cut) || handle_root(handle)->is_distributed ||
        (handle_flags(handle) & IS_LOOSE))
        return false;
    tolerate(AS(site, rigel_fill_gaps_at, handle->rigel));
    return !has_contents(handle->rigel);
}

bool handle_may_spill(data_record *handle) {
    const data_record *root = handle_root(handle);
    rigel_handle_info info;
    if (root->is_managed)
        return root->host_block;
    return root->main_interface != handle_slot(root, STARPU_MAIN_RAM) && can_spill() &&
           !tolerate(rigel_get_handle(root->rigel, &info)) &&
           buffer_bytes(info.shape) > (size_t)sysconf(_SC_PAGESIZE);
}

bool handle_may_be_on_disk(data_record *handle) {
    if (!handle_may_spill(handle))
        return false;
    for (const data_record *above = handle; above; above = above->whole)
        if (above->guard.read_holds || above->guard.write_holds)
            return false;
    return true;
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
    handle_set_flag(handle, IS_UNINITIALIZED | IS_NEUTRAL, false);
    handle->is_exported = true;
    return handle->rigel;
}
