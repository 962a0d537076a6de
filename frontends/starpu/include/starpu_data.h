/* Handles: their end, the program's own access, hints and properties. */
#include <starpu.h>

#ifndef RIGEL_STARPU_DATA_H
#define RIGEL_STARPU_DATA_H

STARPU_RIGEL_BEGIN

typedef struct _starpu_data_state *starpu_data_handle_t;

struct starpu_codelet;
struct starpu_data_interface_ops;

enum starpu_data_access_mode {
    STARPU_R = 1 << 0,
    STARPU_W = 1 << 1,
    STARPU_RW = STARPU_R | STARPU_W,
    STARPU_SCRATCH = 1 << 2,
    STARPU_REDUX = 1 << 3,
    STARPU_COMMUTE = 1 << 4, /* added to a write */
    STARPU_SSEND = 1 << 5,   /* this, LOCALITY, NOPLAN and NOFOOTPRINT are hints, with no effect */
    STARPU_LOCALITY = 1 << 6,
    STARPU_MPI_REDUX = 1 << 7, /* within one process, STARPU_RW | STARPU_COMMUTE */
    STARPU_NOPLAN = 1 << 8,
    STARPU_NOFOOTPRINT = 1 << 10,
    STARPU_NONE = 1 << 11, /* starpu_task_insert skips the handle after it */
    STARPU_ACCESS_MODE_MAX = 1 << 12
};

enum starpu_is_prefetch {
    STARPU_FETCH,
    STARPU_TASK_PREFETCH,
    STARPU_PREFETCH,
    STARPU_IDLEFETCH,
    STARPU_NFETCH
};

/* Node 1 is the first device, and so on. */
#define STARPU_MAIN_RAM 0
#define STARPU_ACQUIRE_NO_NODE (-1)
#define STARPU_ACQUIRE_NO_NODE_LOCK_ALL (-2)

/* ---- Ending. Only the first brings the data home. ---------------------------------------------
 */

STARPU_RIGEL_SITED(void, starpu_data_unregister, starpu_data_handle_t handle);
#define starpu_data_unregister(...) STARPU_RIGEL_CALL(starpu_data_unregister, __VA_ARGS__)
STARPU_RIGEL_SITED(void, starpu_data_unregister_no_coherency, starpu_data_handle_t handle);
#define starpu_data_unregister_no_coherency(...) \
    STARPU_RIGEL_CALL(starpu_data_unregister_no_coherency, __VA_ARGS__)
STARPU_RIGEL_SITED(void, starpu_data_unregister_submit, starpu_data_handle_t handle);
#define starpu_data_unregister_submit(...) \
    STARPU_RIGEL_CALL(starpu_data_unregister_submit, __VA_ARGS__)

/* These drop the contents, and the handle stays. */
STARPU_RIGEL_SITED(void, starpu_data_invalidate, starpu_data_handle_t handle);
#define starpu_data_invalidate(...) STARPU_RIGEL_CALL(starpu_data_invalidate, __VA_ARGS__)
STARPU_RIGEL_SITED(void, starpu_data_invalidate_submit, starpu_data_handle_t handle);
#define starpu_data_invalidate_submit(...) \
    STARPU_RIGEL_CALL(starpu_data_invalidate_submit, __VA_ARGS__)
STARPU_RIGEL_SITED(void, starpu_data_deinitialize, starpu_data_handle_t handle);
#define starpu_data_deinitialize(...) STARPU_RIGEL_CALL(starpu_data_deinitialize, __VA_ARGS__)
STARPU_RIGEL_SITED(void, starpu_data_deinitialize_submit, starpu_data_handle_t handle);
#define starpu_data_deinitialize_submit(...) \
    STARPU_RIGEL_CALL(starpu_data_deinitialize_submit, __VA_ARGS__)

/* ---- The program's own access. Any thread may release. ----------------------------------------
 */

STARPU_RIGEL_SITED(int, starpu_data_acquire, starpu_data_handle_t handle,
                   enum starpu_data_access_mode mode);
#define starpu_data_acquire(...) STARPU_RIGEL_CALL(starpu_data_acquire, __VA_ARGS__)
STARPU_RIGEL_SITED(int, starpu_data_acquire_on_node, starpu_data_handle_t handle, int node,
                   enum starpu_data_access_mode mode);
#define starpu_data_acquire_on_node(...) STARPU_RIGEL_CALL(starpu_data_acquire_on_node, __VA_ARGS__)

/* -EAGAIN if the call would have to wait. */
STARPU_RIGEL_SITED(int, starpu_data_acquire_try, starpu_data_handle_t handle,
                   enum starpu_data_access_mode mode);
#define starpu_data_acquire_try(...) STARPU_RIGEL_CALL(starpu_data_acquire_try, __VA_ARGS__)
STARPU_RIGEL_SITED(int, starpu_data_acquire_on_node_try, starpu_data_handle_t handle, int node,
                   enum starpu_data_access_mode mode);
#define starpu_data_acquire_on_node_try(...) \
    STARPU_RIGEL_CALL(starpu_data_acquire_on_node_try, __VA_ARGS__)

STARPU_RIGEL_SITED(int, starpu_data_acquire_cb, starpu_data_handle_t handle,
                   enum starpu_data_access_mode mode, void (*callback)(void *), void *arg);
#define starpu_data_acquire_cb(...) STARPU_RIGEL_CALL(starpu_data_acquire_cb, __VA_ARGS__)
STARPU_RIGEL_SITED(int, starpu_data_acquire_on_node_cb, starpu_data_handle_t handle, int node,
                   enum starpu_data_access_mode mode, void (*callback)(void *), void *arg);
#define starpu_data_acquire_on_node_cb(...) \
    STARPU_RIGEL_CALL(starpu_data_acquire_on_node_cb, __VA_ARGS__)

/* With a `consistent` of 0 the hold neither waits for earlier tasks nor holds back later ones. */
STARPU_RIGEL_SITED(int, starpu_data_acquire_cb_sequential_consistency, starpu_data_handle_t handle,
                   enum starpu_data_access_mode mode, void (*callback)(void *), void *arg,
                   int consistent);
#define starpu_data_acquire_cb_sequential_consistency(...) \
    STARPU_RIGEL_CALL(starpu_data_acquire_cb_sequential_consistency, __VA_ARGS__)
STARPU_RIGEL_SITED(int, starpu_data_acquire_on_node_cb_sequential_consistency,
                   starpu_data_handle_t handle, int node, enum starpu_data_access_mode mode,
                   void (*callback)(void *), void *arg, int consistent);
#define starpu_data_acquire_on_node_cb_sequential_consistency(...) \
    STARPU_RIGEL_CALL(starpu_data_acquire_on_node_cb_sequential_consistency, __VA_ARGS__)

STARPU_RIGEL_SITED(void, starpu_data_release, starpu_data_handle_t handle);
#define starpu_data_release(...) STARPU_RIGEL_CALL(starpu_data_release, __VA_ARGS__)
STARPU_RIGEL_SITED(void, starpu_data_release_on_node, starpu_data_handle_t handle, int node);
#define starpu_data_release_on_node(...) STARPU_RIGEL_CALL(starpu_data_release_on_node, __VA_ARGS__)
STARPU_RIGEL_SITED(void, starpu_data_release_to, starpu_data_handle_t handle,
                   enum starpu_data_access_mode mode);
#define starpu_data_release_to(...) STARPU_RIGEL_CALL(starpu_data_release_to, __VA_ARGS__)
STARPU_RIGEL_SITED(void, starpu_data_release_to_on_node, starpu_data_handle_t handle,
                   enum starpu_data_access_mode mode, int node);
#define starpu_data_release_to_on_node(...) \
    STARPU_RIGEL_CALL(starpu_data_release_to_on_node, __VA_ARGS__)

/* Runs `code` under a hold, and releases that. It is a nested function, so it needs GNU C. */
#define STARPU_DATA_ACQUIRE_CB(handle, mode, code)                             \
    do {                                                                       \
        void starpu_rigel_under_hold(void *starpu_rigel_held) {                \
            code;                                                              \
            starpu_data_release((starpu_data_handle_t)starpu_rigel_held);      \
        }                                                                      \
        starpu_data_acquire_cb(handle, mode, starpu_rigel_under_hold, handle); \
    } while (0)

/* ---- Where the copies are -------------------------------------------------------------------- */

STARPU_RIGEL_SITED(int, starpu_data_fetch_on_node, starpu_data_handle_t handle, unsigned node,
                   unsigned async);
#define starpu_data_fetch_on_node(...) STARPU_RIGEL_CALL(starpu_data_fetch_on_node, __VA_ARGS__)
STARPU_RIGEL_SITED(int, starpu_data_prefetch_on_node, starpu_data_handle_t handle, unsigned node,
                   unsigned async);
#define starpu_data_prefetch_on_node(...) \
    STARPU_RIGEL_CALL(starpu_data_prefetch_on_node, __VA_ARGS__)
STARPU_RIGEL_SITED(int, starpu_data_prefetch_on_node_prio, starpu_data_handle_t handle,
                   unsigned node, unsigned async, int priority);
#define starpu_data_prefetch_on_node_prio(...) \
    STARPU_RIGEL_CALL(starpu_data_prefetch_on_node_prio, __VA_ARGS__)
STARPU_RIGEL_SITED(int, starpu_data_idle_prefetch_on_node, starpu_data_handle_t handle,
                   unsigned node, unsigned async);
#define starpu_data_idle_prefetch_on_node(...) \
    STARPU_RIGEL_CALL(starpu_data_idle_prefetch_on_node, __VA_ARGS__)
STARPU_RIGEL_SITED(int, starpu_data_idle_prefetch_on_node_prio, starpu_data_handle_t handle,
                   unsigned node, unsigned async, int priority);
#define starpu_data_idle_prefetch_on_node_prio(...) \
    STARPU_RIGEL_CALL(starpu_data_idle_prefetch_on_node_prio, __VA_ARGS__)

void starpu_data_wont_use(starpu_data_handle_t handle);
/* After each write, the data is copied to the nodes whose bits are set. */
void starpu_data_set_wt_mask(starpu_data_handle_t handle, uint32_t mask);
void starpu_data_advise_as_important(starpu_data_handle_t handle, unsigned is_important);

/* 0 if that copy was dropped, and -1 if it has to stay. */
int starpu_data_evict_from_node(starpu_data_handle_t handle, unsigned node);
int starpu_data_can_evict(starpu_data_handle_t handle, unsigned node,
                          enum starpu_is_prefetch urgency);
unsigned starpu_data_is_on_node(starpu_data_handle_t handle, unsigned node);
unsigned starpu_data_test_if_allocated_on_node(starpu_data_handle_t handle, unsigned node);
void starpu_data_query_status(starpu_data_handle_t handle, int node, int *is_allocated,
                              int *is_valid, int *is_requested);

/* ---- Properties ------------------------------------------------------------------------------ */

void starpu_data_set_name(starpu_data_handle_t handle, const char *name);
void starpu_data_set_coordinates(starpu_data_handle_t handle, unsigned dimensions, ...);
void starpu_data_set_coordinates_array(starpu_data_handle_t handle, unsigned dimensions,
                                       const int coordinates[]);
unsigned starpu_data_get_coordinates_array(starpu_data_handle_t handle, unsigned dimensions,
                                           int coordinates[]);
void starpu_data_set_user_data(starpu_data_handle_t handle, void *user_data);
void *starpu_data_get_user_data(starpu_data_handle_t handle);
void starpu_data_set_ooc_flag(starpu_data_handle_t handle, unsigned flag);
unsigned starpu_data_get_ooc_flag(starpu_data_handle_t handle);

void starpu_data_set_sequential_consistency_flag(starpu_data_handle_t handle, unsigned flag);
unsigned starpu_data_get_sequential_consistency_flag(starpu_data_handle_t handle);
void starpu_data_set_default_sequential_consistency_flag(unsigned flag);
unsigned starpu_data_get_default_sequential_consistency_flag(void);

/* `merge` takes the result and a contribution; `clear` writes the neutral value. */
void starpu_data_set_reduction_methods(starpu_data_handle_t handle, struct starpu_codelet *merge,
                                       struct starpu_codelet *clear);
void starpu_data_set_reduction_methods_with_args(starpu_data_handle_t handle,
                                                 struct starpu_codelet *merge, void *merge_arg,
                                                 struct starpu_codelet *clear, void *clear_arg);

/* Hints for StarPU's scheduling of commuting tasks, with no effect. */
typedef struct starpu_arbiter *starpu_arbiter_t;
starpu_arbiter_t starpu_arbiter_create(void);
void starpu_data_assign_arbiter(starpu_data_handle_t handle, starpu_arbiter_t arbiter);
void starpu_arbiter_destroy(starpu_arbiter_t arbiter);

STARPU_RIGEL_END

#endif
