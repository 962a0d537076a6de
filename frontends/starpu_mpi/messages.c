#include "messages.h"

#include "../common/buffers.h"
#include "packing.h"

struct posted_message {
    struct message message;
    enum message_kind kind;
    int peer;
    starpu_data_handle_t handle;
    rigel_handle proxy; /* zero unless it goes by post_by_proxy */
};

struct request {
    rigel_event end;
    int rank;
    starpu_mpi_tag_t tag;
    size_t bytes;
};

/* ---- Posting --------------------------------------------------------------------------------- */

static void on_message_end(void *arg, rigel_status status) {
    struct posted_message posted = *(struct posted_message *)arg;
    call_site site = posted.message.site;
    free(arg);
    if (status)
        die(site, "%s", rigel_error_message());
    if (posted.proxy.generation) {
        REQUIRE(site, rigel_unregister_async_at, posted.proxy);
        starpu_data_release_at(site, posted.handle);
    }
    if (posted.message.callback)
        posted.message.callback(posted.message.arg);
}

/* `carrier` is the Rigel handle that travels: the StarPU handle's own, or a proxy. */
static void post_to_rigel(struct posted_message *posted, rigel_handle carrier) {
    call_site site = posted->message.site;
    rigel_mpi_message message = {.peer = posted->peer,
                                 .tag = (uint64_t)posted->message.tag,
                                 .channel =
                                     posted->message.group->first_channel + posted->message.channel,
                                 .callback = on_message_end,
                                 .callback_arg = posted,
                                 .synchronous = posted->kind == SEND_SYNCHRONOUSLY};
    packing_attach(site, posted->handle, carrier);
    REQUIRE(site, (posted->kind == RECEIVE ? rigel_mpi_receive_at : rigel_mpi_send_at), carrier,
            &message, sizeof message);
}

/* librigel-mpi orders every message among its handle's tasks, but StarPU lets a program turn that
 * order off. Such a message waits for a hold without sequential consistency, whose callback this
 * is. It then travels by a proxy: a second handle for the same memory, which has no tasks. */
static void post_by_proxy(void *arg) {
    struct posted_message *posted = arg;
    call_site site = posted->message.site;
    struct starpu_rigel_handle_info info = starpu_rigel_get_handle_info(site, posted->handle);
    rigel_replica_info host = {.buffer = bytes_at(posted, 1)}; /* a dummy for managed data */
    if (!info.is_managed)
        require(rigel_get_replica(info.rigel, RIGEL_HOST, &host));
    REQUIRE(site, rigel_register_alias_at, &posted->proxy, &host.buffer);
    post_to_rigel(posted, posted->proxy);
}

void message_post(struct message message, enum message_kind kind, starpu_data_handle_t handle,
                  int rank) {
    call_site site = message.site;
    if (kind == RECEIVE && rank == MPI_ANY_SOURCE)
        die(site, "MPI_ANY_SOURCE is not supported: name the rank that sends");
    int peer = peer_of(site, message.group, rank);
    rigel_handle carrier = starpu_rigel_get_handle_info(site, handle).rigel;
    struct posted_message *posted = allocate(1, sizeof *posted);
    *posted = (struct posted_message){message, kind, peer, handle, {0}};
    posted->message.site = starpu_rigel_keep_site(site);
    if (kind != RECEIVE)
        count_bytes_sent(peer, handle);
    if (message.bypasses || !starpu_data_get_sequential_consistency_flag(handle)) {
        die_if(starpu_data_acquire_cb_sequential_consistency_at(
            site, handle, kind == RECEIVE ? STARPU_W : STARPU_R, post_by_proxy, posted, false));
        return;
    }
    if (kind != RECEIVE)
        require_value(site, handle);
    post_to_rigel(posted, kind == RECEIVE ? starpu_rigel_handle(handle) : carrier);
}

struct message message_for(call_site site, MPI_Comm comm, starpu_mpi_tag_t tag,
                           callback_function *callback, void *arg) {
    if (tag < 0)
        die(site, "the tag is %lld; it must not be negative, and MPI_ANY_TAG is not supported",
            (long long)tag);
    return (struct message){
        .site = site, .group = group_of(site, comm), .tag = tag, .callback = callback, .arg = arg};
}

/* ---- Requests -------------------------------------------------------------------------------- */

static void end_request(void *request) {
    require(rigel_event_signal(((struct request *)request)->end, RIGEL_OK));
}

static void post_request(struct message message, enum message_kind kind,
                         starpu_data_handle_t handle, int rank, starpu_mpi_req *place) {
    if (!place)
        die(message.site, "the place for the request is NULL");
    starpu_rigel_get_handle_info(message.site, handle);
    struct request *request = allocate(1, sizeof *request);
    *request = (struct request){{0}, rank, message.tag, starpu_data_get_size(handle)};
    REQUIRE(message.site, rigel_event_create_at, &request->end, "the end of a message");
    *place = message.arg = request;
    message.callback = end_request;
    message_post(message, kind, handle, rank);
}

static struct request *request_at(call_site site, starpu_mpi_req *place) {
    if (!place || !*place)
        die(site, "the request is NULL, or has ended already");
    return *place;
}

static void collect(starpu_mpi_req *place, MPI_Status *status) {
    struct request *request = *place;
    if (status && status != MPI_STATUS_IGNORE) {
        *status = (MPI_Status){
            .MPI_SOURCE = request->rank, .MPI_TAG = (int)request->tag, .MPI_ERROR = MPI_SUCCESS};
        MPI_Status_set_elements_x(status, MPI_BYTE, (MPI_Count)request->bytes);
    }
    free(request);
    *place = NULL;
}

int starpu_mpi_wait_at(call_site site, starpu_mpi_req *request, MPI_Status *status) {
    REQUIRE(site, rigel_wait_at, request_at(site, request)->end);
    collect(request, status);
    return 0;
}

int starpu_mpi_test_at(call_site site, starpu_mpi_req *request, int *has_ended,
                       MPI_Status *status) {
    rigel_status outcome = rigel_try_wait_at(request_at(site, request)->end, site.file, site.line);
    if ((*has_ended = outcome != RIGEL_EBUSY)) {
        require(outcome);
        collect(request, status);
    }
    return 0;
}

void message_await(struct message message, enum message_kind kind, starpu_data_handle_t handle,
                   int rank) {
    starpu_mpi_req request;
    post_request(message, kind, handle, rank, &request);
    starpu_mpi_wait_at(message.site, &request, MPI_STATUS_IGNORE);
}

/* ---- The calls ------------------------------------------------------------------------------- */

int starpu_mpi_isend_at(call_site site, starpu_data_handle_t handle, starpu_mpi_req *request,
                        int to, starpu_mpi_tag_t tag, MPI_Comm comm) {
    post_request(message_for(site, comm, tag, NULL, NULL), SEND, handle, to, request);
    return 0;
}

int starpu_mpi_isend_prio_at(call_site site, starpu_data_handle_t handle, starpu_mpi_req *request,
                             int to, starpu_mpi_tag_t tag, int priority, MPI_Comm comm) {
    (void)priority;
    return starpu_mpi_isend_at(site, handle, request, to, tag, comm);
}

int starpu_mpi_isend_detached_at(call_site site, starpu_data_handle_t handle, int to,
                                 starpu_mpi_tag_t tag, MPI_Comm comm, callback_function *callback,
                                 void *arg) {
    message_post(message_for(site, comm, tag, callback, arg), SEND, handle, to);
    return 0;
}

int starpu_mpi_isend_detached_prio_at(call_site site, starpu_data_handle_t handle, int to,
                                      starpu_mpi_tag_t tag, int priority, MPI_Comm comm,
                                      callback_function *callback, void *arg) {
    (void)priority;
    return starpu_mpi_isend_detached_at(site, handle, to, tag, comm, callback, arg);
}

int starpu_mpi_issend_at(call_site site, starpu_data_handle_t handle, starpu_mpi_req *request,
                         int to, starpu_mpi_tag_t tag, MPI_Comm comm) {
    post_request(message_for(site, comm, tag, NULL, NULL), SEND_SYNCHRONOUSLY, handle, to, request);
    return 0;
}

int starpu_mpi_issend_prio_at(call_site site, starpu_data_handle_t handle, starpu_mpi_req *request,
                              int to, starpu_mpi_tag_t tag, int priority, MPI_Comm comm) {
    (void)priority;
    return starpu_mpi_issend_at(site, handle, request, to, tag, comm);
}

int starpu_mpi_issend_detached_at(call_site site, starpu_data_handle_t handle, int to,
                                  starpu_mpi_tag_t tag, MPI_Comm comm, callback_function *callback,
                                  void *arg) {
    message_post(message_for(site, comm, tag, callback, arg), SEND_SYNCHRONOUSLY, handle, to);
    return 0;
}

int starpu_mpi_issend_detached_prio_at(call_site site, starpu_data_handle_t handle, int to,
                                       starpu_mpi_tag_t tag, int priority, MPI_Comm comm,
                                       callback_function *callback, void *arg) {
    (void)priority;
    return starpu_mpi_issend_detached_at(site, handle, to, tag, comm, callback, arg);
}

int starpu_mpi_irecv_at(call_site site, starpu_data_handle_t handle, starpu_mpi_req *request,
                        int from, starpu_mpi_tag_t tag, MPI_Comm comm) {
    post_request(message_for(site, comm, tag, NULL, NULL), RECEIVE, handle, from, request);
    return 0;
}

int starpu_mpi_irecv_detached_at(call_site site, starpu_data_handle_t handle, int from,
                                 starpu_mpi_tag_t tag, MPI_Comm comm, callback_function *callback,
                                 void *arg) {
    message_post(message_for(site, comm, tag, callback, arg), RECEIVE, handle, from);
    return 0;
}

int starpu_mpi_irecv_detached_prio_at(call_site site, starpu_data_handle_t handle, int from,
                                      starpu_mpi_tag_t tag, int priority, MPI_Comm comm,
                                      callback_function *callback, void *arg) {
    (void)priority;
    return starpu_mpi_irecv_detached_at(site, handle, from, tag, comm, callback, arg);
}

int starpu_mpi_irecv_detached_sequential_consistency_at(call_site site, starpu_data_handle_t handle,
                                                        int from, starpu_mpi_tag_t tag,
                                                        MPI_Comm comm, callback_function *callback,
                                                        void *arg, int consistent) {
    struct message message = message_for(site, comm, tag, callback, arg);
    message.bypasses = !consistent;
    message_post(message, RECEIVE, handle, from);
    return 0;
}

int starpu_mpi_send_at(call_site site, starpu_data_handle_t handle, int to, starpu_mpi_tag_t tag,
                       MPI_Comm comm) {
    message_await(message_for(site, comm, tag, NULL, NULL), SEND, handle, to);
    return 0;
}

int starpu_mpi_send_prio_at(call_site site, starpu_data_handle_t handle, int to,
                            starpu_mpi_tag_t tag, int priority, MPI_Comm comm) {
    (void)priority;
    return starpu_mpi_send_at(site, handle, to, tag, comm);
}

int starpu_mpi_recv_at(call_site site, starpu_data_handle_t handle, int from, starpu_mpi_tag_t tag,
                       MPI_Comm comm, MPI_Status *status) {
    starpu_mpi_req request;
    starpu_mpi_irecv_at(site, handle, &request, from, tag, comm);
    return starpu_mpi_wait_at(site, &request, status);
}
