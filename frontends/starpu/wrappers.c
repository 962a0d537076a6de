/* Entry points that only forward their arguments, on the caller's thread.
 *
 * Most StarPU calls are macros that add a site and call `name_at`. Each also needs a function of
 * its plain name, for function pointers, other languages, and build systems that probe for it.
 * Variadic calls need their va_list started, too. */
#include "tasks/build.h"
#include "tasks/dependencies.h"
#include "tasks/insert.h"
#include "tasks/tags.h"

typedef starpu_data_handle_t handle_t;
typedef enum starpu_data_access_mode access_t;
typedef void callback_t(void *arg);

#define UNPACK(...) __VA_ARGS__
/* NOLINTBEGIN(bugprone-macro-parentheses): the lists come with their own */
#define GIVES(type, name, parameters, arguments)     \
    type(name) parameters {                          \
        return name##_at(UNSITED, UNPACK arguments); \
    }
#define DOES(name, parameters, arguments)     \
    void(name) parameters {                   \
        name##_at(UNSITED, UNPACK arguments); \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* clang-format off */
GIVES(int, starpu_init, (struct starpu_conf *conf), (conf))
GIVES(int, starpu_initialize, (struct starpu_conf *conf, int *argc, char ***argv), (conf, argc,
    argv))
DOES(starpu_data_unregister, (handle_t handle), (handle))
DOES(starpu_data_unregister_no_coherency, (handle_t handle), (handle))
DOES(starpu_data_unregister_submit, (handle_t handle), (handle))
DOES(starpu_data_invalidate, (handle_t handle), (handle))
DOES(starpu_data_invalidate_submit, (handle_t handle), (handle))
DOES(starpu_data_deinitialize, (handle_t handle), (handle))
DOES(starpu_data_deinitialize_submit, (handle_t handle), (handle))
GIVES(int, starpu_data_acquire, (handle_t handle, access_t mode), (handle, mode))
GIVES(int, starpu_data_acquire_on_node, (handle_t handle, int node, access_t mode), (handle, node,
    mode))
GIVES(int, starpu_data_acquire_try, (handle_t handle, access_t mode), (handle, mode))
GIVES(int, starpu_data_acquire_on_node_try, (handle_t handle, int node, access_t mode), (handle,
    node, mode))
GIVES(int, starpu_data_acquire_cb, (handle_t handle, access_t mode, callback_t *callback,
    void *arg), (handle, mode, callback, arg))
GIVES(int, starpu_data_acquire_on_node_cb, (handle_t handle, int node, access_t mode,
    callback_t *callback, void *arg), (handle, node, mode, callback, arg))
GIVES(int, starpu_data_acquire_cb_sequential_consistency, (handle_t handle, access_t mode,
    callback_t *callback, void *arg, int consistent), (handle, mode, callback, arg, consistent))
GIVES(int, starpu_data_acquire_on_node_cb_sequential_consistency, (handle_t handle, int node,
    access_t mode, callback_t *callback, void *arg, int consistent), (handle, node, mode, callback,
    arg, consistent))
DOES(starpu_data_release, (handle_t handle), (handle))
DOES(starpu_data_release_on_node, (handle_t handle, int node), (handle, node))
DOES(starpu_data_release_to, (handle_t handle, access_t mode), (handle, mode))
DOES(starpu_data_release_to_on_node, (handle_t handle, access_t mode, int node), (handle, mode,
    node))
GIVES(int, starpu_data_fetch_on_node, (handle_t handle, unsigned node, unsigned async), (handle,
    node, async))
GIVES(int, starpu_data_prefetch_on_node, (handle_t handle, unsigned node, unsigned async), (handle,
    node, async))
GIVES(int, starpu_data_prefetch_on_node_prio, (handle_t handle, unsigned node, unsigned async,
    int priority), (handle, node, async, priority))
GIVES(int, starpu_data_idle_prefetch_on_node, (handle_t handle, unsigned node, unsigned async),
    (handle, node, async))
GIVES(int, starpu_data_idle_prefetch_on_node_prio, (handle_t handle, unsigned node, unsigned async,
    int priority), (handle, node, async, priority))
DOES(starpu_data_partition, (handle_t whole, struct starpu_data_filter *filter), (whole, filter))
DOES(starpu_data_unpartition, (handle_t whole, unsigned node), (whole, node))
DOES(starpu_data_vmap_filters, (handle_t whole, unsigned count, va_list filters), (whole, count,
    filters))
DOES(starpu_data_map_filters_array, (handle_t whole, int count, struct starpu_data_filter *filters),
    (whole, count, filters))
DOES(starpu_data_map_filters_parray, (handle_t whole, int count,
    struct starpu_data_filter **filters), (whole, count, filters))
DOES(starpu_data_partition_plan, (handle_t whole, struct starpu_data_filter *filter,
    handle_t *pieces), (whole, filter, pieces))
DOES(starpu_data_partition_clean, (handle_t whole, unsigned count, handle_t *pieces), (whole, count,
    pieces))
DOES(starpu_data_partition_clean_node, (handle_t whole, unsigned count, handle_t *pieces, int node),
    (whole, count, pieces, node))
DOES(starpu_data_register, (handle_t *handle, int home_node, void *interface,
    struct starpu_data_interface_ops *ops), (handle, home_node, interface, ops))
DOES(starpu_data_register_same, (handle_t *handle, handle_t model), (handle, model))
DOES(starpu_variable_data_register, (handle_t *handle, int home_node, uintptr_t ptr, size_t size),
    (handle, home_node, ptr, size))
DOES(starpu_vector_data_register, (handle_t *handle, int home_node, uintptr_t ptr, uint32_t nx,
    size_t elemsize), (handle, home_node, ptr, nx, elemsize))
DOES(starpu_vector_data_register_allocsize, (handle_t *handle, int home_node, uintptr_t ptr,
    uint32_t nx, size_t elemsize, size_t allocsize), (handle, home_node, ptr, nx, elemsize,
    allocsize))
DOES(starpu_matrix_data_register, (handle_t *handle, int home_node, uintptr_t ptr, uint32_t ld,
    uint32_t nx, uint32_t ny, size_t elemsize), (handle, home_node, ptr, ld, nx, ny, elemsize))
DOES(starpu_matrix_data_register_allocsize, (handle_t *handle, int home_node, uintptr_t ptr,
    uint32_t ld, uint32_t nx, uint32_t ny, size_t elemsize, size_t allocsize), (handle, home_node,
    ptr, ld, nx, ny, elemsize, allocsize))
DOES(starpu_block_data_register, (handle_t *handle, int home_node, uintptr_t ptr, uint32_t ldy,
    uint32_t ldz, uint32_t nx, uint32_t ny, uint32_t nz, size_t elemsize), (handle, home_node, ptr,
    ldy, ldz, nx, ny, nz, elemsize))
DOES(starpu_tensor_data_register, (handle_t *handle, int home_node, uintptr_t ptr, uint32_t ldy,
    uint32_t ldz, uint32_t ldt, uint32_t nx, uint32_t ny, uint32_t nz, uint32_t nt,
    size_t elemsize), (handle, home_node, ptr, ldy, ldz, ldt, nx, ny, nz, nt, elemsize))
DOES(starpu_ndim_data_register, (handle_t *handle, int home_node, uintptr_t ptr, uint32_t *ldn,
    uint32_t *nn, size_t ndim, size_t elemsize), (handle, home_node, ptr, ldn, nn, ndim, elemsize))
DOES(starpu_void_data_register, (handle_t *handle), (handle))
DOES(starpu_execute_on_each_worker, (callback_t *function, void *arg, uint32_t where), (function,
    arg, where))
DOES(starpu_execute_on_each_worker_ex, (callback_t *function, void *arg, uint32_t where,
    const char *name), (function, arg, where, name))
DOES(starpu_execute_on_specific_workers, (callback_t *function, void *arg, unsigned count,
    unsigned *workers, const char *name), (function, arg, count, workers, name))
GIVES(int, starpu_data_cpy, (handle_t to, handle_t from, int async, callback_t *callback,
    void *arg), (to, from, async, callback, arg))
GIVES(int, starpu_data_cpy_priority, (handle_t to, handle_t from, int async, callback_t *callback,
    void *arg, int priority), (to, from, async, callback, arg, priority))
GIVES(int, starpu_data_dup_ro, (handle_t *copy, handle_t from, int async), (copy, from, async))
GIVES(int, starpu_task_submit, (struct starpu_task *task), (task))
GIVES(int, starpu_task_wait, (struct starpu_task *task), (task))
GIVES(int, starpu_task_wait_array, (struct starpu_task **tasks, unsigned count), (tasks, count))
GIVES(int, starpu_task_wait_for_n_submitted, (unsigned count), (count))
DOES(starpu_create_sync_task, (starpu_tag_t tag, unsigned count, starpu_tag_t *after,
    callback_t *callback, void *arg), (tag, count, after, callback, arg))
DOES(starpu_create_callback_task, (callback_t *callback, void *arg), (callback, arg))
DOES(starpu_task_declare_deps_array, (struct starpu_task *task, unsigned count,
    struct starpu_task *after[]), (task, count, after))
DOES(starpu_task_declare_end_deps_array, (struct starpu_task *task, unsigned count,
    struct starpu_task *after[]), (task, count, after))
DOES(starpu_task_end_dep_add, (struct starpu_task *task, int count), (task, count))
DOES(starpu_task_end_dep_release, (struct starpu_task *task), (task))
DOES(starpu_tag_declare_deps_array, (starpu_tag_t tag, unsigned count, starpu_tag_t *after), (tag,
    count, after))
GIVES(int, starpu_tag_wait, (starpu_tag_t tag), (tag))
GIVES(int, starpu_tag_wait_array, (unsigned count, starpu_tag_t *tags), (count, tags))
DOES(starpu_tag_notify_from_apps, (starpu_tag_t tag), (tag))
DOES(starpu_tag_notify_restart_from_apps, (starpu_tag_t tag), (tag))
DOES(starpu_csr_data_register, (handle_t *handle, int home_node, uint32_t nnz, uint32_t nrow,
    uintptr_t nzval, uint32_t *colind, uint32_t *rowptr, uint32_t firstentry, size_t elemsize),
    (handle, home_node, nnz, nrow, nzval, colind, rowptr, firstentry, elemsize))
DOES(starpu_bcsr_data_register, (handle_t *handle, int home_node, uint32_t nnz, uint32_t nrow,
    uintptr_t nzval, uint32_t *colind, uint32_t *rowptr, uint32_t firstentry, uint32_t r,
    uint32_t c, size_t elemsize), (handle, home_node, nnz, nrow, nzval, colind, rowptr, firstentry,
    r, c, elemsize))
DOES(starpu_coo_data_register, (handle_t *handle, int home_node, uint32_t nx, uint32_t ny,
    uint32_t n_values, uint32_t *columns, uint32_t *rows, uintptr_t values, size_t elemsize),
    (handle, home_node, nx, ny, n_values, columns, rows, values, elemsize))
/* clang-format on */

void(starpu_shutdown)(void) {
    starpu_shutdown_at(UNSITED);
}

void(starpu_pause)(void) {
    starpu_pause_at(UNSITED);
}

void(starpu_resume)(void) {
    starpu_resume_at(UNSITED);
}

int(starpu_task_wait_for_all)(void) {
    return starpu_task_wait_for_all_at(UNSITED);
}

unsigned(starpu_worker_get_id_check)(void) {
    return starpu_worker_get_id_check_at(UNSITED);
}

/* ---- Lists of arguments ---------------------------------------------------------------------- */

/* These define both forms of a variadic call: `name_at`, and `name` without a site. `last` is the
 * parameter before the dots. `call` does the work, with `site` and the va_list `list`. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the lists come with their own */
#define WITH_LIST(last, statement) \
    va_list list;                  \
    va_start(list, last);          \
    statement;                     \
    va_end(list)
#define LIST_GIVES(type, name, parameters, last, call)       \
    type name##_at(call_site site, UNPACK parameters, ...) { \
        WITH_LIST(last, type result = call);                 \
        return result;                                       \
    }                                                        \
    type(name)(UNPACK parameters, ...) {                     \
        call_site site = UNSITED;                            \
        WITH_LIST(last, type result = call);                 \
        return result;                                       \
    }
#define LIST_DOES(name, parameters, last, call)              \
    void name##_at(call_site site, UNPACK parameters, ...) { \
        WITH_LIST(last, call);                               \
    }                                                        \
    void(name)(UNPACK parameters, ...) {                     \
        call_site site = UNSITED;                            \
        WITH_LIST(last, call);                               \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* clang-format off */
LIST_GIVES(int, starpu_task_insert, (struct starpu_codelet *cl), cl, insert_list(site, cl, list))
LIST_GIVES(struct starpu_task *, starpu_task_build, (struct starpu_codelet *cl), cl,
    build_list(site, cl, list))
LIST_GIVES(int, starpu_task_set, (struct starpu_task *task, struct starpu_codelet *cl), cl,
    starpu_rigel_task_vset(site, task, cl, list))
LIST_DOES(starpu_task_declare_deps, (struct starpu_task *task, unsigned count), count,
    declare_list(site, starpu_task_declare_deps_array_at, task, count, list))
LIST_DOES(starpu_task_declare_end_deps, (struct starpu_task *task, unsigned count), count,
    declare_list(site, starpu_task_declare_end_deps_array_at, task, count, list))
LIST_DOES(starpu_tag_declare_deps, (starpu_tag_t tag, unsigned count), count,
    tag_declare_list(site, tag, count, list))
LIST_DOES(starpu_data_map_filters, (handle_t whole, unsigned count), count,
    starpu_data_vmap_filters_at(site, whole, count, list))
/* clang-format on */

/* An older name, whose macro calls starpu_task_insert_at. */
int(starpu_insert_task)(struct starpu_codelet *cl, ...) {
    WITH_LIST(cl, int result = insert_list(UNSITED, cl, list));
    return result;
}
