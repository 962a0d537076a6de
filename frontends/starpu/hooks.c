#include "hooks.h"

#include "base/sites.h"
#include "data/interface.h"
#include "tasks/build.h"
#include "tasks/insert.h"
#include "tasks/reduction.h"
#include "tasks/submit.h"
#include "tasks/task_submit.h"

void starpu_rigel_report(call_site site, const char *text) {
    warn(site, "%s", text);
}

call_site starpu_rigel_keep_site(call_site site) {
    return site_keep(site);
}

bool starpu_rigel_submits_nowhere(void) {
    return submits_nowhere;
}

int starpu_rigel_task_vinsert(call_site site, struct starpu_codelet *cl, va_list list) {
    return insert_list(site, cl, list);
}

int starpu_rigel_submit_built(call_site site, struct starpu_task *task) {
    return submit_built(site, task);
}

struct starpu_rigel_handle_info starpu_rigel_get_handle_info(call_site site,
                                                             starpu_data_handle_t handle) {
    require_handle(site, handle);
    note_shared_handle();
    handle_root(handle)->is_distributed = true;
    return (struct starpu_rigel_handle_info){handle->rigel, handle->is_managed,
                                             reduction_has_methods(handle), &handle->attachment};
}

bool starpu_rigel_allocate_on_host(starpu_data_handle_t handle) {
    return host_interface(handle) != NULL;
}

int starpu_rigel_clear(call_site site, starpu_data_handle_t handle) {
    return submit_reduction_init(site, handle, handle);
}

int starpu_rigel_merge(call_site site, starpu_data_handle_t result,
                       starpu_data_handle_t contribution) {
    return submit_reduction_merge(site, result, contribution);
}

static unsigned declared_mode(const struct starpu_codelet *cl, int index) {
    bool is_declared = cl && index < cl->nbuffers && (index < STARPU_NMAXBUFS || cl->dyn_modes);
    return is_declared ? STARPU_CODELET_GET_MODE(cl, index) : 0;
}

int starpu_rigel_read_arguments(call_site site, const struct starpu_codelet *cl, va_list list,
                                struct starpu_rigel_arguments *arguments) {
    int error = 0, count = 0;
    va_list copy;
    va_copy(copy, list);
    for (int keyword; !error && (keyword = va_arg(copy, int));) {
        if (is_mode(keyword) && keyword != STARPU_NONE) {
            arguments->add(arguments, va_arg(copy, starpu_data_handle_t), (unsigned)keyword);
            count++;
        } else if (keyword == STARPU_DATA_ARRAY) {
            starpu_data_handle_t *handles = va_arg(copy, starpu_data_handle_t *);
            for (int i = 0, length = va_arg(copy, int); i < length; i++)
                arguments->add(arguments, handles[i], declared_mode(cl, count++));
        } else if (keyword == STARPU_DATA_MODE_ARRAY) {
            const struct starpu_data_descr *descrs = va_arg(copy, struct starpu_data_descr *);
            for (int i = 0, length = va_arg(copy, int); i < length; i++, count++)
                arguments->add(arguments, descrs[i].handle,
                               descrs[i].mode ? descrs[i].mode : declared_mode(cl, count));
        } else if (keyword == STARPU_EXECUTE_ON_NODE) {
            arguments->rank = va_arg(copy, int);
        } else if (keyword == STARPU_EXECUTE_ON_DATA) {
            arguments->follows_data = true;
            arguments->data = va_arg(copy, starpu_data_handle_t);
        } else if (keyword == STARPU_NODE_SELECTION_POLICY) {
            arguments->policy = va_arg(copy, int);
        } else {
            error = skip_keyword(site, keyword, &copy);
        }
    }
    va_end(copy);
    return error;
}
