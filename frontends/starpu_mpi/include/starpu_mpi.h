/* StarPU's MPI interface on Rigel: `pkg-config rigel-starpumpi`. See docs/starpu.md.
 *
 * A rank is one of the communicator that the call names. A mistake ends the job with a report, so
 * these calls give 0 unless their comment says otherwise. Priorities of messages are hints. */
#ifndef RIGEL_STARPU_MPI_H
#define RIGEL_STARPU_MPI_H

#include <mpi.h>
#include <starpu.h>

#ifndef STARPU_USE_MPI
#define STARPU_USE_MPI 1
#endif

STARPU_RIGEL_BEGIN

typedef int64_t starpu_mpi_tag_t;
typedef void *starpu_mpi_req;

/* ---- Start and stop -------------------------------------------------------------------------- */

/* Also calls starpu_init, after sharing out the node, and gives its error on every rank. */
STARPU_RIGEL_SITED(int, starpu_mpi_init_conf, int *argc, char ***argv, int initialize_mpi,
                   MPI_Comm comm, struct starpu_conf *conf);
#define starpu_mpi_init_conf(...) STARPU_RIGEL_CALL(starpu_mpi_init_conf, __VA_ARGS__)

/* These follow starpu_init. The last two never and always initialise MPI. */
STARPU_RIGEL_SITED(int, starpu_mpi_init_comm, int *argc, char ***argv, int initialize_mpi,
                   MPI_Comm comm);
#define starpu_mpi_init_comm(...) STARPU_RIGEL_CALL(starpu_mpi_init_comm, __VA_ARGS__)
STARPU_RIGEL_SITED(int, starpu_mpi_init, int *argc, char ***argv, int initialize_mpi);
#define starpu_mpi_init(...) STARPU_RIGEL_CALL(starpu_mpi_init, __VA_ARGS__)
STARPU_RIGEL_SITED_VOID(int, starpu_mpi_initialize);
#define starpu_mpi_initialize() STARPU_RIGEL_CALL_VOID(starpu_mpi_initialize)
STARPU_RIGEL_SITED(int, starpu_mpi_initialize_extended, int *rank, int *size);
#define starpu_mpi_initialize_extended(...) \
    STARPU_RIGEL_CALL(starpu_mpi_initialize_extended, __VA_ARGS__)

/* Waits for every rank, and ends whatever the init call started. */
STARPU_RIGEL_SITED_VOID(int, starpu_mpi_shutdown);
#define starpu_mpi_shutdown() STARPU_RIGEL_CALL_VOID(starpu_mpi_shutdown)

/* Waits for no task. */
STARPU_RIGEL_SITED(int, starpu_mpi_barrier, MPI_Comm comm);
#define starpu_mpi_barrier(...) STARPU_RIGEL_CALL(starpu_mpi_barrier, __VA_ARGS__)
/* Merges partial results, and waits for this rank's tasks and messages. */
STARPU_RIGEL_SITED(int, starpu_mpi_wait_for_all, MPI_Comm comm);
#define starpu_mpi_wait_for_all(...) STARPU_RIGEL_CALL(starpu_mpi_wait_for_all, __VA_ARGS__)

/* ---- Communicators and tags ------------------------------------------------------------------ */

#define STARPU_MPI_TAG_UB MPI_TAG_UB

int starpu_mpi_comm_rank(MPI_Comm comm, int *rank);
int starpu_mpi_comm_size(MPI_Comm comm, int *size);
int starpu_mpi_world_rank(void);
int starpu_mpi_world_size(void);
/* Optional: a communicator is otherwise examined at its first use. */
int starpu_mpi_comm_register(MPI_Comm comm);
/* For STARPU_MPI_TAG_UB, `value` receives a pointer to an int64_t. No other key is found. */
int starpu_mpi_comm_get_attr(MPI_Comm comm, int key, void *value, int *is_found);

/* Only remembered: Rigel's messages have a communicator of their own. */
int starpu_mpi_get_communication_tag(void);
void starpu_mpi_set_communication_tag(int tag);

/* The first of `count` tags that no other such range has, or -1. */
int64_t starpu_mpi_tags_allocate(int64_t count);
void starpu_mpi_tags_free(int64_t first);

/* The bytes sent to each rank, if STARPU_MPI_STATS or STARPU_COMM_STATS is set or it is enabled. */
void starpu_mpi_comm_stats_retrieve(size_t *bytes);
void starpu_mpi_comm_amounts_retrieve(size_t *bytes);
void starpu_mpi_comm_stats_enable(void);
void starpu_mpi_comm_stats_disable(void);

/* ---- Owners ---------------------------------------------------------------------------------- */

/* As an owner: each rank has a value of its own. */
#define STARPU_MPI_PER_NODE (-2)

STARPU_RIGEL_SITED(void, starpu_mpi_data_register_comm, starpu_data_handle_t handle,
                   starpu_mpi_tag_t tag, int rank, MPI_Comm comm);
#define starpu_mpi_data_register_comm(...) \
    STARPU_RIGEL_CALL(starpu_mpi_data_register_comm, __VA_ARGS__)
STARPU_RIGEL_SITED(void, starpu_mpi_data_set_rank_comm, starpu_data_handle_t handle, int rank,
                   MPI_Comm comm);
#define starpu_mpi_data_set_rank_comm(...) \
    STARPU_RIGEL_CALL(starpu_mpi_data_set_rank_comm, __VA_ARGS__)
STARPU_RIGEL_SITED(void, starpu_mpi_data_set_tag, starpu_data_handle_t handle,
                   starpu_mpi_tag_t tag);
#define starpu_mpi_data_set_tag(...) STARPU_RIGEL_CALL(starpu_mpi_data_set_tag, __VA_ARGS__)
#define starpu_mpi_data_register(handle, tag, rank)                                              \
    starpu_mpi_data_register_comm_at(STARPU_RIGEL_HERE("starpu_mpi_data_register"), handle, tag, \
                                     rank, MPI_COMM_WORLD)
#define starpu_mpi_data_set_rank(handle, rank)                                                    \
    starpu_mpi_data_set_rank_comm_at(STARPU_RIGEL_HERE("starpu_mpi_data_set_rank"), handle, rank, \
                                     MPI_COMM_WORLD)

/* -1 if it has not been set. */
int starpu_mpi_data_get_rank(starpu_data_handle_t handle);
starpu_mpi_tag_t starpu_mpi_data_get_tag(starpu_data_handle_t handle);

#define starpu_data_set_rank starpu_mpi_data_set_rank
#define starpu_data_set_tag starpu_mpi_data_set_tag
#define starpu_data_get_rank starpu_mpi_data_get_rank
#define starpu_data_get_tag starpu_mpi_data_get_tag

/* The owner and the receivers call these. The callback runs on a rank that receives a message. */
STARPU_RIGEL_SITED(int, starpu_mpi_get_data_on_node, MPI_Comm comm, starpu_data_handle_t handle,
                   int rank);
#define starpu_mpi_get_data_on_node(...) STARPU_RIGEL_CALL(starpu_mpi_get_data_on_node, __VA_ARGS__)
STARPU_RIGEL_SITED(int, starpu_mpi_get_data_on_node_detached, MPI_Comm comm,
                   starpu_data_handle_t handle, int rank, void (*callback)(void *), void *arg);
#define starpu_mpi_get_data_on_node_detached(...) \
    STARPU_RIGEL_CALL(starpu_mpi_get_data_on_node_detached, __VA_ARGS__)
STARPU_RIGEL_SITED(int, starpu_mpi_get_data_on_all_nodes_detached, MPI_Comm comm,
                   starpu_data_handle_t handle);
#define starpu_mpi_get_data_on_all_nodes_detached(...) \
    STARPU_RIGEL_CALL(starpu_mpi_get_data_on_all_nodes_detached, __VA_ARGS__)

/* Every rank that goes on using the handle calls this. */
STARPU_RIGEL_SITED(void, starpu_mpi_data_migrate, MPI_Comm comm, starpu_data_handle_t handle,
                   int rank);
#define starpu_mpi_data_migrate(...) STARPU_RIGEL_CALL(starpu_mpi_data_migrate, __VA_ARGS__)

/* ---- Received copies ------------------------------------------------------------------------- */

int starpu_mpi_cache_is_enabled(void);
STARPU_RIGEL_SITED(int, starpu_mpi_cache_set, int is_enabled);
#define starpu_mpi_cache_set(...) STARPU_RIGEL_CALL(starpu_mpi_cache_set, __VA_ARGS__)
STARPU_RIGEL_SITED(void, starpu_mpi_cache_flush, MPI_Comm comm, starpu_data_handle_t handle);
#define starpu_mpi_cache_flush(...) STARPU_RIGEL_CALL(starpu_mpi_cache_flush, __VA_ARGS__)
STARPU_RIGEL_SITED(void, starpu_mpi_cache_flush_all_data, MPI_Comm comm);
#define starpu_mpi_cache_flush_all_data(...) \
    STARPU_RIGEL_CALL(starpu_mpi_cache_flush_all_data, __VA_ARGS__)

/* Whether this rank has a copy, or as the owner has sent one to `rank`. The _set forms give the
 * same answer, and then count the copy as delivered by the program itself. */
int starpu_mpi_cached_receive(starpu_data_handle_t handle);
int starpu_mpi_cached_receive_set(starpu_data_handle_t handle);
void starpu_mpi_cached_receive_clear(starpu_data_handle_t handle);
int starpu_mpi_cached_send(starpu_data_handle_t handle, int rank);
int starpu_mpi_cached_send_set(starpu_data_handle_t handle, int rank);
void starpu_mpi_cached_send_clear(starpu_data_handle_t handle);

/* Hints for grouping the sends of one value into a broadcast. Rigel sends to each rank directly, so
 * it only remembers the setting, which is on after init unless STARPU_MPI_COOP_SENDS is 0. */
void starpu_mpi_coop_sends_set_use(int is_used);
int starpu_mpi_coop_sends_get_use(void);
void starpu_mpi_coop_sends_data_handle_nb_sends(starpu_data_handle_t handle, int count);

/* ---- Tasks ----------------------------------------------------------------------------------- */

/* The list is that of starpu_task_insert. A rank passes NULL for data that does not concern it, and
 * may leave out the call if none does. The rank that runs the task may get -ENODEV. */
STARPU_RIGEL_SITED(int, starpu_mpi_task_insert, MPI_Comm comm, struct starpu_codelet *cl, ...);
#define starpu_mpi_task_insert(...) STARPU_RIGEL_CALL(starpu_mpi_task_insert, __VA_ARGS__)
int starpu_mpi_insert_task(MPI_Comm comm, struct starpu_codelet *cl, ...);
#define starpu_mpi_insert_task(...) \
    starpu_mpi_task_insert_at(STARPU_RIGEL_HERE("starpu_mpi_insert_task"), __VA_ARGS__)

/* The same in two steps, with one list. Between them, the rank that got a task submits it. */
STARPU_RIGEL_SITED(struct starpu_task *, starpu_mpi_task_build, MPI_Comm comm,
                   struct starpu_codelet *cl, ...);
#define starpu_mpi_task_build(...) STARPU_RIGEL_CALL(starpu_mpi_task_build, __VA_ARGS__)
STARPU_RIGEL_SITED(int, starpu_mpi_task_post_build, MPI_Comm comm, struct starpu_codelet *cl, ...);
#define starpu_mpi_task_post_build(...) STARPU_RIGEL_CALL(starpu_mpi_task_post_build, __VA_ARGS__)
STARPU_RIGEL_SITED(struct starpu_task *, starpu_mpi_task_build_v, MPI_Comm comm,
                   struct starpu_codelet *cl, va_list list);
#define starpu_mpi_task_build_v(...) STARPU_RIGEL_CALL(starpu_mpi_task_build_v, __VA_ARGS__)
STARPU_RIGEL_SITED(int, starpu_mpi_task_post_build_v, MPI_Comm comm, struct starpu_codelet *cl,
                   va_list list);
#define starpu_mpi_task_post_build_v(...) \
    STARPU_RIGEL_CALL(starpu_mpi_task_post_build_v, __VA_ARGS__)

/* The hook sees each task of starpu_mpi_task_insert that is to run on this rank. */
int starpu_mpi_pre_submit_hook_register(void (*hook)(struct starpu_task *));
int starpu_mpi_pre_submit_hook_unregister(void);

/* A policy chooses the rank where what a task writes has no owner, or several. */
#define STARPU_MPI_NODE_SELECTION_CURRENT_POLICY (-1)
#define STARPU_MPI_NODE_SELECTION_MOST_R_DATA 0
typedef int (*starpu_mpi_select_node_policy_func_t)(int me, int size,
                                                    struct starpu_data_descr *descrs, int count);

/* Gives the policy's number. */
int starpu_mpi_node_selection_register_policy(starpu_mpi_select_node_policy_func_t policy);
int starpu_mpi_node_selection_unregister_policy(int policy);
int starpu_mpi_node_selection_get_current_policy(void);
int starpu_mpi_node_selection_set_current_policy(int policy);

/* Copies one handle's value into another's, whichever ranks own them. */
STARPU_RIGEL_SITED(int, starpu_mpi_data_cpy, starpu_data_handle_t to, starpu_data_handle_t from,
                   MPI_Comm comm, int async, void (*callback)(void *), void *arg);
#define starpu_mpi_data_cpy(...) STARPU_RIGEL_CALL(starpu_mpi_data_cpy, __VA_ARGS__)
STARPU_RIGEL_SITED(int, starpu_mpi_data_cpy_priority, starpu_data_handle_t to,
                   starpu_data_handle_t from, MPI_Comm comm, int async, void (*callback)(void *),
                   void *arg, int priority);
#define starpu_mpi_data_cpy_priority(...) \
    STARPU_RIGEL_CALL(starpu_mpi_data_cpy_priority, __VA_ARGS__)

/* ---- Reductions ------------------------------------------------------------------------------ */

/* Every rank calls these, and the owner merges what they have. */
STARPU_RIGEL_SITED(int, starpu_mpi_redux_data, MPI_Comm comm, starpu_data_handle_t handle);
#define starpu_mpi_redux_data(...) STARPU_RIGEL_CALL(starpu_mpi_redux_data, __VA_ARGS__)
STARPU_RIGEL_SITED(int, starpu_mpi_redux_data_prio, MPI_Comm comm, starpu_data_handle_t handle,
                   int priority);
#define starpu_mpi_redux_data_prio(...) STARPU_RIGEL_CALL(starpu_mpi_redux_data_prio, __VA_ARGS__)

/* Only the owner and the ranks where inserted tasks contributed need call. `arity` is a hint. */
STARPU_RIGEL_SITED(int, starpu_mpi_redux_data_tree, MPI_Comm comm, starpu_data_handle_t handle,
                   int arity);
#define starpu_mpi_redux_data_tree(...) STARPU_RIGEL_CALL(starpu_mpi_redux_data_tree, __VA_ARGS__)
STARPU_RIGEL_SITED(int, starpu_mpi_redux_data_prio_tree, MPI_Comm comm, starpu_data_handle_t handle,
                   int priority, int arity);
#define starpu_mpi_redux_data_prio_tree(...) \
    STARPU_RIGEL_CALL(starpu_mpi_redux_data_prio_tree, __VA_ARGS__)

/* ---- Explicit messages. The issend forms end only once the receive has begun. ---------------- */

STARPU_RIGEL_SITED(int, starpu_mpi_isend, starpu_data_handle_t handle, starpu_mpi_req *request,
                   int to, starpu_mpi_tag_t tag, MPI_Comm comm);
#define starpu_mpi_isend(...) STARPU_RIGEL_CALL(starpu_mpi_isend, __VA_ARGS__)
STARPU_RIGEL_SITED(int, starpu_mpi_isend_prio, starpu_data_handle_t handle, starpu_mpi_req *request,
                   int to, starpu_mpi_tag_t tag, int priority, MPI_Comm comm);
#define starpu_mpi_isend_prio(...) STARPU_RIGEL_CALL(starpu_mpi_isend_prio, __VA_ARGS__)
STARPU_RIGEL_SITED(int, starpu_mpi_issend, starpu_data_handle_t handle, starpu_mpi_req *request,
                   int to, starpu_mpi_tag_t tag, MPI_Comm comm);
#define starpu_mpi_issend(...) STARPU_RIGEL_CALL(starpu_mpi_issend, __VA_ARGS__)
STARPU_RIGEL_SITED(int, starpu_mpi_issend_prio, starpu_data_handle_t handle,
                   starpu_mpi_req *request, int to, starpu_mpi_tag_t tag, int priority,
                   MPI_Comm comm);
#define starpu_mpi_issend_prio(...) STARPU_RIGEL_CALL(starpu_mpi_issend_prio, __VA_ARGS__)
STARPU_RIGEL_SITED(int, starpu_mpi_irecv, starpu_data_handle_t handle, starpu_mpi_req *request,
                   int from, starpu_mpi_tag_t tag, MPI_Comm comm);
#define starpu_mpi_irecv(...) STARPU_RIGEL_CALL(starpu_mpi_irecv, __VA_ARGS__)

/* Once a request has ended, these free it and set it to NULL. */
STARPU_RIGEL_SITED(int, starpu_mpi_wait, starpu_mpi_req *request, MPI_Status *status);
#define starpu_mpi_wait(...) STARPU_RIGEL_CALL(starpu_mpi_wait, __VA_ARGS__)
STARPU_RIGEL_SITED(int, starpu_mpi_test, starpu_mpi_req *request, int *has_ended,
                   MPI_Status *status);
#define starpu_mpi_test(...) STARPU_RIGEL_CALL(starpu_mpi_test, __VA_ARGS__)

STARPU_RIGEL_SITED(int, starpu_mpi_send, starpu_data_handle_t handle, int to, starpu_mpi_tag_t tag,
                   MPI_Comm comm);
#define starpu_mpi_send(...) STARPU_RIGEL_CALL(starpu_mpi_send, __VA_ARGS__)
STARPU_RIGEL_SITED(int, starpu_mpi_send_prio, starpu_data_handle_t handle, int to,
                   starpu_mpi_tag_t tag, int priority, MPI_Comm comm);
#define starpu_mpi_send_prio(...) STARPU_RIGEL_CALL(starpu_mpi_send_prio, __VA_ARGS__)
STARPU_RIGEL_SITED(int, starpu_mpi_recv, starpu_data_handle_t handle, int from,
                   starpu_mpi_tag_t tag, MPI_Comm comm, MPI_Status *status);
#define starpu_mpi_recv(...) STARPU_RIGEL_CALL(starpu_mpi_recv, __VA_ARGS__)

/* The callback may be NULL, and must not block. */
STARPU_RIGEL_SITED(int, starpu_mpi_isend_detached, starpu_data_handle_t handle, int to,
                   starpu_mpi_tag_t tag, MPI_Comm comm, void (*callback)(void *), void *arg);
#define starpu_mpi_isend_detached(...) STARPU_RIGEL_CALL(starpu_mpi_isend_detached, __VA_ARGS__)
STARPU_RIGEL_SITED(int, starpu_mpi_isend_detached_prio, starpu_data_handle_t handle, int to,
                   starpu_mpi_tag_t tag, int priority, MPI_Comm comm, void (*callback)(void *),
                   void *arg);
#define starpu_mpi_isend_detached_prio(...) \
    STARPU_RIGEL_CALL(starpu_mpi_isend_detached_prio, __VA_ARGS__)
STARPU_RIGEL_SITED(int, starpu_mpi_issend_detached, starpu_data_handle_t handle, int to,
                   starpu_mpi_tag_t tag, MPI_Comm comm, void (*callback)(void *), void *arg);
#define starpu_mpi_issend_detached(...) STARPU_RIGEL_CALL(starpu_mpi_issend_detached, __VA_ARGS__)
STARPU_RIGEL_SITED(int, starpu_mpi_issend_detached_prio, starpu_data_handle_t handle, int to,
                   starpu_mpi_tag_t tag, int priority, MPI_Comm comm, void (*callback)(void *),
                   void *arg);
#define starpu_mpi_issend_detached_prio(...) \
    STARPU_RIGEL_CALL(starpu_mpi_issend_detached_prio, __VA_ARGS__)
STARPU_RIGEL_SITED(int, starpu_mpi_irecv_detached, starpu_data_handle_t handle, int from,
                   starpu_mpi_tag_t tag, MPI_Comm comm, void (*callback)(void *), void *arg);
#define starpu_mpi_irecv_detached(...) STARPU_RIGEL_CALL(starpu_mpi_irecv_detached, __VA_ARGS__)
STARPU_RIGEL_SITED(int, starpu_mpi_irecv_detached_prio, starpu_data_handle_t handle, int from,
                   starpu_mpi_tag_t tag, int priority, MPI_Comm comm, void (*callback)(void *),
                   void *arg);
#define starpu_mpi_irecv_detached_prio(...) \
    STARPU_RIGEL_CALL(starpu_mpi_irecv_detached_prio, __VA_ARGS__)
STARPU_RIGEL_SITED(int, starpu_mpi_irecv_detached_sequential_consistency,
                   starpu_data_handle_t handle, int from, starpu_mpi_tag_t tag, MPI_Comm comm,
                   void (*callback)(void *), void *arg, int consistent);
#define starpu_mpi_irecv_detached_sequential_consistency(...) \
    STARPU_RIGEL_CALL(starpu_mpi_irecv_detached_sequential_consistency, __VA_ARGS__)

/* These finish a task tag when all their messages have ended. */
STARPU_RIGEL_SITED(int, starpu_mpi_isend_detached_unlock_tag, starpu_data_handle_t handle, int to,
                   starpu_mpi_tag_t tag, MPI_Comm comm, starpu_tag_t unlocks);
#define starpu_mpi_isend_detached_unlock_tag(...) \
    STARPU_RIGEL_CALL(starpu_mpi_isend_detached_unlock_tag, __VA_ARGS__)
STARPU_RIGEL_SITED(int, starpu_mpi_isend_detached_unlock_tag_prio, starpu_data_handle_t handle,
                   int to, starpu_mpi_tag_t tag, int priority, MPI_Comm comm, starpu_tag_t unlocks);
#define starpu_mpi_isend_detached_unlock_tag_prio(...) \
    STARPU_RIGEL_CALL(starpu_mpi_isend_detached_unlock_tag_prio, __VA_ARGS__)
STARPU_RIGEL_SITED(int, starpu_mpi_irecv_detached_unlock_tag, starpu_data_handle_t handle, int from,
                   starpu_mpi_tag_t tag, MPI_Comm comm, starpu_tag_t unlocks);
#define starpu_mpi_irecv_detached_unlock_tag(...) \
    STARPU_RIGEL_CALL(starpu_mpi_irecv_detached_unlock_tag, __VA_ARGS__)
STARPU_RIGEL_SITED(int, starpu_mpi_isend_array_detached_unlock_tag, unsigned count,
                   starpu_data_handle_t *handles, int *ranks, starpu_mpi_tag_t *tags,
                   MPI_Comm *comms, starpu_tag_t unlocks);
#define starpu_mpi_isend_array_detached_unlock_tag(...) \
    STARPU_RIGEL_CALL(starpu_mpi_isend_array_detached_unlock_tag, __VA_ARGS__)
STARPU_RIGEL_SITED(int, starpu_mpi_isend_array_detached_unlock_tag_prio, unsigned count,
                   starpu_data_handle_t *handles, int *ranks, starpu_mpi_tag_t *tags,
                   int *priorities, MPI_Comm *comms, starpu_tag_t unlocks);
#define starpu_mpi_isend_array_detached_unlock_tag_prio(...) \
    STARPU_RIGEL_CALL(starpu_mpi_isend_array_detached_unlock_tag_prio, __VA_ARGS__)
STARPU_RIGEL_SITED(int, starpu_mpi_irecv_array_detached_unlock_tag, unsigned count,
                   starpu_data_handle_t *handles, int *ranks, starpu_mpi_tag_t *tags,
                   MPI_Comm *comms, starpu_tag_t unlocks);
#define starpu_mpi_irecv_array_detached_unlock_tag(...) \
    STARPU_RIGEL_CALL(starpu_mpi_irecv_array_detached_unlock_tag, __VA_ARGS__)

/* Between the root and each handle's owner, by the handle's tag. NULL handles are skipped. A rank
 * calls `sent` or `received` once, according to its side. */
STARPU_RIGEL_SITED(int, starpu_mpi_scatter_detached, starpu_data_handle_t *handles, int count,
                   int root, MPI_Comm comm, void (*sent)(void *), void *sent_arg,
                   void (*received)(void *), void *received_arg);
#define starpu_mpi_scatter_detached(...) STARPU_RIGEL_CALL(starpu_mpi_scatter_detached, __VA_ARGS__)
STARPU_RIGEL_SITED(int, starpu_mpi_gather_detached, starpu_data_handle_t *handles, int count,
                   int root, MPI_Comm comm, void (*sent)(void *), void *sent_arg,
                   void (*received)(void *), void *received_arg);
#define starpu_mpi_gather_detached(...) STARPU_RIGEL_CALL(starpu_mpi_gather_detached, __VA_ARGS__)

/* ---- Interfaces of the program's own --------------------------------------------------------- */

/* Such data travels by its pack and unpack operations, unless it has a datatype, which starts at
 * the host's pointer. A function that makes one may return -1 to decline. */
typedef int (*starpu_mpi_datatype_allocate_func_t)(starpu_data_handle_t, MPI_Datatype *);
typedef int (*starpu_mpi_datatype_node_allocate_func_t)(starpu_data_handle_t, unsigned node,
                                                        MPI_Datatype *);
typedef void (*starpu_mpi_datatype_free_func_t)(MPI_Datatype *);

int starpu_mpi_datatype_register(starpu_data_handle_t handle,
                                 starpu_mpi_datatype_allocate_func_t make,
                                 starpu_mpi_datatype_free_func_t discard);
int starpu_mpi_datatype_node_register(starpu_data_handle_t handle,
                                      starpu_mpi_datatype_node_allocate_func_t make,
                                      starpu_mpi_datatype_free_func_t discard);
int starpu_mpi_datatype_unregister(starpu_data_handle_t handle);
int starpu_mpi_interface_datatype_register(enum starpu_data_interface_id id,
                                           starpu_mpi_datatype_allocate_func_t make,
                                           starpu_mpi_datatype_free_func_t discard);
int starpu_mpi_interface_datatype_node_register(enum starpu_data_interface_id id,
                                                starpu_mpi_datatype_node_allocate_func_t make,
                                                starpu_mpi_datatype_free_func_t discard);
int starpu_mpi_interface_datatype_unregister(enum starpu_data_interface_id id);

STARPU_RIGEL_END

#endif
