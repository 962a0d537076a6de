/* The functions behind the macros of starpu_mpi.h, for a program that takes their address or
 * declares them itself. Each calls its `_at` form without a file and line, on any thread. The
 * variadic ones are in insert.c. */
#include "layer.h"

int(starpu_mpi_initialize)(void) {
    return starpu_mpi_initialize_at(UNSITED);
}

int(starpu_mpi_shutdown)(void) {
    return starpu_mpi_shutdown_at(UNSITED);
}

int(starpu_mpi_init_conf)(int *argc, char ***argv, int initialize_mpi, MPI_Comm comm,
                          struct starpu_conf *conf) {
    return starpu_mpi_init_conf_at(UNSITED, argc, argv, initialize_mpi, comm, conf);
}

int(starpu_mpi_init_comm)(int *argc, char ***argv, int initialize_mpi, MPI_Comm comm) {
    return starpu_mpi_init_comm_at(UNSITED, argc, argv, initialize_mpi, comm);
}

int(starpu_mpi_init)(int *argc, char ***argv, int initialize_mpi) {
    return starpu_mpi_init_at(UNSITED, argc, argv, initialize_mpi);
}

int(starpu_mpi_initialize_extended)(int *rank, int *size) {
    return starpu_mpi_initialize_extended_at(UNSITED, rank, size);
}

int(starpu_mpi_barrier)(MPI_Comm comm) {
    return starpu_mpi_barrier_at(UNSITED, comm);
}

int(starpu_mpi_wait_for_all)(MPI_Comm comm) {
    return starpu_mpi_wait_for_all_at(UNSITED, comm);
}

void(starpu_mpi_data_register_comm)(starpu_data_handle_t handle, starpu_mpi_tag_t tag, int rank,
                                    MPI_Comm comm) {
    starpu_mpi_data_register_comm_at(UNSITED, handle, tag, rank, comm);
}

void(starpu_mpi_data_set_rank_comm)(starpu_data_handle_t handle, int rank, MPI_Comm comm) {
    starpu_mpi_data_set_rank_comm_at(UNSITED, handle, rank, comm);
}

void(starpu_mpi_data_set_tag)(starpu_data_handle_t handle, starpu_mpi_tag_t tag) {
    starpu_mpi_data_set_tag_at(UNSITED, handle, tag);
}

int(starpu_mpi_get_data_on_node)(MPI_Comm comm, starpu_data_handle_t handle, int rank) {
    return starpu_mpi_get_data_on_node_at(UNSITED, comm, handle, rank);
}

int(starpu_mpi_get_data_on_node_detached)(MPI_Comm comm, starpu_data_handle_t handle, int rank,
                                          void (*callback)(void *), void *arg) {
    return starpu_mpi_get_data_on_node_detached_at(UNSITED, comm, handle, rank, callback, arg);
}

int(starpu_mpi_get_data_on_all_nodes_detached)(MPI_Comm comm, starpu_data_handle_t handle) {
    return starpu_mpi_get_data_on_all_nodes_detached_at(UNSITED, comm, handle);
}

void(starpu_mpi_data_migrate)(MPI_Comm comm, starpu_data_handle_t handle, int rank) {
    starpu_mpi_data_migrate_at(UNSITED, comm, handle, rank);
}

int(starpu_mpi_cache_set)(int is_enabled) {
    return starpu_mpi_cache_set_at(UNSITED, is_enabled);
}

void(starpu_mpi_cache_flush)(MPI_Comm comm, starpu_data_handle_t handle) {
    starpu_mpi_cache_flush_at(UNSITED, comm, handle);
}

void(starpu_mpi_cache_flush_all_data)(MPI_Comm comm) {
    starpu_mpi_cache_flush_all_data_at(UNSITED, comm);
}

struct starpu_task *(starpu_mpi_task_build_v)(MPI_Comm comm, struct starpu_codelet *cl,
                                              va_list list) {
    return starpu_mpi_task_build_v_at(UNSITED, comm, cl, list);
}

int(starpu_mpi_task_post_build_v)(MPI_Comm comm, struct starpu_codelet *cl, va_list list) {
    return starpu_mpi_task_post_build_v_at(UNSITED, comm, cl, list);
}

int(starpu_mpi_data_cpy)(starpu_data_handle_t to, starpu_data_handle_t from, MPI_Comm comm,
                         int async, void (*callback)(void *), void *arg) {
    return starpu_mpi_data_cpy_at(UNSITED, to, from, comm, async, callback, arg);
}

int(starpu_mpi_data_cpy_priority)(starpu_data_handle_t to, starpu_data_handle_t from, MPI_Comm comm,
                                  int async, void (*callback)(void *), void *arg, int priority) {
    return starpu_mpi_data_cpy_priority_at(UNSITED, to, from, comm, async, callback, arg, priority);
}

int(starpu_mpi_redux_data)(MPI_Comm comm, starpu_data_handle_t handle) {
    return starpu_mpi_redux_data_at(UNSITED, comm, handle);
}

int(starpu_mpi_redux_data_prio)(MPI_Comm comm, starpu_data_handle_t handle, int priority) {
    return starpu_mpi_redux_data_prio_at(UNSITED, comm, handle, priority);
}

int(starpu_mpi_redux_data_tree)(MPI_Comm comm, starpu_data_handle_t handle, int arity) {
    return starpu_mpi_redux_data_tree_at(UNSITED, comm, handle, arity);
}

int(starpu_mpi_redux_data_prio_tree)(MPI_Comm comm, starpu_data_handle_t handle, int priority,
                                     int arity) {
    return starpu_mpi_redux_data_prio_tree_at(UNSITED, comm, handle, priority, arity);
}

int(starpu_mpi_isend)(starpu_data_handle_t handle, starpu_mpi_req *request, int to,
                      starpu_mpi_tag_t tag, MPI_Comm comm) {
    return starpu_mpi_isend_at(UNSITED, handle, request, to, tag, comm);
}

int(starpu_mpi_isend_prio)(starpu_data_handle_t handle, starpu_mpi_req *request, int to,
                           starpu_mpi_tag_t tag, int priority, MPI_Comm comm) {
    return starpu_mpi_isend_prio_at(UNSITED, handle, request, to, tag, priority, comm);
}

int(starpu_mpi_issend)(starpu_data_handle_t handle, starpu_mpi_req *request, int to,
                       starpu_mpi_tag_t tag, MPI_Comm comm) {
    return starpu_mpi_issend_at(UNSITED, handle, request, to, tag, comm);
}

int(starpu_mpi_issend_prio)(starpu_data_handle_t handle, starpu_mpi_req *request, int to,
                            starpu_mpi_tag_t tag, int priority, MPI_Comm comm) {
    return starpu_mpi_issend_prio_at(UNSITED, handle, request, to, tag, priority, comm);
}

int(starpu_mpi_irecv)(starpu_data_handle_t handle, starpu_mpi_req *request, int from,
                      starpu_mpi_tag_t tag, MPI_Comm comm) {
    return starpu_mpi_irecv_at(UNSITED, handle, request, from, tag, comm);
}

int(starpu_mpi_wait)(starpu_mpi_req *request, MPI_Status *status) {
    return starpu_mpi_wait_at(UNSITED, request, status);
}

int(starpu_mpi_test)(starpu_mpi_req *request, int *has_ended, MPI_Status *status) {
    return starpu_mpi_test_at(UNSITED, request, has_ended, status);
}

int(starpu_mpi_send)(starpu_data_handle_t handle, int to, starpu_mpi_tag_t tag, MPI_Comm comm) {
    return starpu_mpi_send_at(UNSITED, handle, to, tag, comm);
}

int(starpu_mpi_send_prio)(starpu_data_handle_t handle, int to, starpu_mpi_tag_t tag, int priority,
                          MPI_Comm comm) {
    return starpu_mpi_send_prio_at(UNSITED, handle, to, tag, priority, comm);
}

int(starpu_mpi_recv)(starpu_data_handle_t handle, int from, starpu_mpi_tag_t tag, MPI_Comm comm,
                     MPI_Status *status) {
    return starpu_mpi_recv_at(UNSITED, handle, from, tag, comm, status);
}

int(starpu_mpi_isend_detached)(starpu_data_handle_t handle, int to, starpu_mpi_tag_t tag,
                               MPI_Comm comm, void (*callback)(void *), void *arg) {
    return starpu_mpi_isend_detached_at(UNSITED, handle, to, tag, comm, callback, arg);
}

int(starpu_mpi_isend_detached_prio)(starpu_data_handle_t handle, int to, starpu_mpi_tag_t tag,
                                    int priority, MPI_Comm comm, void (*callback)(void *),
                                    void *arg) {
    return starpu_mpi_isend_detached_prio_at(UNSITED, handle, to, tag, priority, comm, callback,
                                             arg);
}

int(starpu_mpi_issend_detached)(starpu_data_handle_t handle, int to, starpu_mpi_tag_t tag,
                                MPI_Comm comm, void (*callback)(void *), void *arg) {
    return starpu_mpi_issend_detached_at(UNSITED, handle, to, tag, comm, callback, arg);
}

int(starpu_mpi_issend_detached_prio)(starpu_data_handle_t handle, int to, starpu_mpi_tag_t tag,
                                     int priority, MPI_Comm comm, void (*callback)(void *),
                                     void *arg) {
    return starpu_mpi_issend_detached_prio_at(UNSITED, handle, to, tag, priority, comm, callback,
                                              arg);
}

int(starpu_mpi_irecv_detached)(starpu_data_handle_t handle, int from, starpu_mpi_tag_t tag,
                               MPI_Comm comm, void (*callback)(void *), void *arg) {
    return starpu_mpi_irecv_detached_at(UNSITED, handle, from, tag, comm, callback, arg);
}

int(starpu_mpi_irecv_detached_prio)(starpu_data_handle_t handle, int from, starpu_mpi_tag_t tag,
                                    int priority, MPI_Comm comm, void (*callback)(void *),
                                    void *arg) {
    return starpu_mpi_irecv_detached_prio_at(UNSITED, handle, from, tag, priority, comm, callback,
                                             arg);
}

int(starpu_mpi_irecv_detached_sequential_consistency)(starpu_data_handle_t handle, int from,
                                                      starpu_mpi_tag_t tag, MPI_Comm comm,
                                                      void (*callback)(void *), void *arg,
                                                      int consistent) {
    return starpu_mpi_irecv_detached_sequential_consistency_at(UNSITED, handle, from, tag, comm,
                                                               callback, arg, consistent);
}

int(starpu_mpi_isend_detached_unlock_tag)(starpu_data_handle_t handle, int to, starpu_mpi_tag_t tag,
                                          MPI_Comm comm, starpu_tag_t unlocks) {
    return starpu_mpi_isend_detached_unlock_tag_at(UNSITED, handle, to, tag, comm, unlocks);
}

int(starpu_mpi_isend_detached_unlock_tag_prio)(starpu_data_handle_t handle, int to,
                                               starpu_mpi_tag_t tag, int priority, MPI_Comm comm,
                                               starpu_tag_t unlocks) {
    return starpu_mpi_isend_detached_unlock_tag_prio_at(UNSITED, handle, to, tag, priority, comm,
                                                        unlocks);
}

int(starpu_mpi_irecv_detached_unlock_tag)(starpu_data_handle_t handle, int from,
                                          starpu_mpi_tag_t tag, MPI_Comm comm,
                                          starpu_tag_t unlocks) {
    return starpu_mpi_irecv_detached_unlock_tag_at(UNSITED, handle, from, tag, comm, unlocks);
}

int(starpu_mpi_isend_array_detached_unlock_tag)(unsigned count, starpu_data_handle_t *handles,
                                                int *ranks, starpu_mpi_tag_t *tags, MPI_Comm *comms,
                                                starpu_tag_t unlocks) {
    return starpu_mpi_isend_array_detached_unlock_tag_at(UNSITED, count, handles, ranks, tags,
                                                         comms, unlocks);
}

int(starpu_mpi_isend_array_detached_unlock_tag_prio)(unsigned count, starpu_data_handle_t *handles,
                                                     int *ranks, starpu_mpi_tag_t *tags,
                                                     int *priorities, MPI_Comm *comms,
                                                     starpu_tag_t unlocks) {
    return starpu_mpi_isend_array_detached_unlock_tag_prio_at(UNSITED, count, handles, ranks, tags,
                                                              priorities, comms, unlocks);
}

int(starpu_mpi_irecv_array_detached_unlock_tag)(unsigned count, starpu_data_handle_t *handles,
                                                int *ranks, starpu_mpi_tag_t *tags, MPI_Comm *comms,
                                                starpu_tag_t unlocks) {
    return starpu_mpi_irecv_array_detached_unlock_tag_at(UNSITED, count, handles, ranks, tags,
                                                         comms, unlocks);
}

int(starpu_mpi_scatter_detached)(starpu_data_handle_t *handles, int count, int root, MPI_Comm comm,
                                 void (*sent)(void *), void *sent_arg, void (*received)(void *),
                                 void *received_arg) {
    return starpu_mpi_scatter_detached_at(UNSITED, handles, count, root, comm, sent, sent_arg,
                                          received, received_arg);
}

int(starpu_mpi_gather_detached)(starpu_data_handle_t *handles, int count, int root, MPI_Comm comm,
                                void (*sent)(void *), void *sent_arg, void (*received)(void *),
                                void *received_arg) {
    return starpu_mpi_gather_detached_at(UNSITED, handles, count, root, comm, sent, sent_arg,
                                         received, received_arg);
}
