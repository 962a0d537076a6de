#include "hooks.h"

#include "base/sites.h"
#include "data/interface.h"
#include "tasks/insert.h"
#include "tasks/reduction.h"

void starpu_rigel_report(call_site site, const char *text) {
    warn(site, "%s", text);
}

call_site starpu_rigel_keep_site(call_site site) {
    return site_keep(site);
}

void starpu_rigel_die(const char *message) {
    if (message)
        report_and_die(message);
    die_quietly();
}

int starpu_rigel_task_vinsert(call_site site, struct starpu_codelet *cl, va_list list) {
    return insert_list(site, cl, list);
}

int starpu_rigel_submit_built(call_site site, struct starpu_task *task) {
    return submit_built(site, task);
}

struct starpu_rigel_insight starpu_rigel_look_into(call_site site, starpu_data_handle_t handle) {
    require_handle(site, handle);
    note_shared_handle();
    return (struct starpu_rigel_insight){handle->rigel, handle->is_managed,
                                         reduction_has_methods(handle), &handle->annex};
}

bool starpu_rigel_furnish_host(starpu_data_handle_t handle) {
    return host_interface(handle) != NULL;
}

int starpu_rigel_clear(call_site site, starpu_data_handle_t handle) {
    return submit_reduction_init(site, handle, handle);
}

int starpu_rigel_merge(call_site site, starpu_data_handle_t result,
                       starpu_data_handle_t contribution) {
    return submit_reduction_merge(site, result, contribution);
}
