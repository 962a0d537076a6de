/* Rigel across MPI ranks: `pkg-config rigel-mpi`. See docs/mpi.md.
 *
 * Each handle has an owning rank. Every rank runs the same submission code; a task runs where its
 * written data lives, and Rigel derives the messages. Handles are those of rigel.h. A rank
 * registers what it does not own without memory, and gets some only while it keeps a copy.
 *
 * Conventions, besides those of rigel.h
 * - "Replicated": every rank makes the call, in the same order among such calls, from one thread at
 *   a time. It waits for no other rank unless it says so. With `prunes`, ranks that it does not
 *   concern may leave it out. A thread that is recording gets RIGEL_ESTATE.
 * - "Collective": the same, but no rank may leave it out, and it waits for all. Program threads.
 * - Ranks are those of the communicator given to rigel_mpi_init.
 *
 * The calls of rigel.h use this rank's copy alone, from any thread or body and for pieces at any
 * depth. Where that is not enough, they return RIGEL_EINVAL and name the call to use.
 * - They may read a handle where its current value is, and write it on its owner. While partial
 *   results are unmerged, the owner and the ranks that ran a reducer may only reduce into it.
 * - A write or a discard on the owner makes the other ranks' copies stale. Those ranks learn of it
 *   at rigel_mpi_flush or the next collective call; until then, their own calls of rigel.h count as
 *   coming before the write. A discard on another rank makes that rank's copy stale.
 *
 * If the ranks' calls differ, the job fails: pending messages fail, and the calls below return
 * RIGEL_ESTATE on every rank, naming the first difference. Only unregistering and shutting down
 * still take effect. The mistakes below fail the job too, because only some ranks can see them.
 * Those ranks return the error at once, and the others as soon as the news arrives.
 * - A replicated call needs a copy that a call of rigel.h has made stale.
 * - It writes a handle that shares memory with another that has an owner, or brings a copy into
 *   such memory.
 * - It reads a handle whose owner never got the value, after rigel_mpi_set_owner or
 *   rigel_unpartition.
 * - A call of rigel.h has written a whole, while another rank owns a piece of it.
 * - A view has ended while its pieces had unmerged partial results.
 */
#ifndef RIGEL_MPI_H
#define RIGEL_MPI_H

#include <mpi.h>
#include <rigel.h>
#include <rigel/ext.h>

#ifdef __cplusplus
extern "C" {
#endif

#define RIGEL_MPI_NO_RANK (-1)
#define RIGEL_MPI_EVERY_RANK (-2)

/* ---- Start and stop -------------------------------------------------------------------------- */

typedef struct rigel_mpi_config {
    size_t size;
    const MPI_Comm *comm;        /* duplicated; no intercommunicator; MPI_COMM_WORLD by default */
    const rigel_config *runtime; /* for rigel_init */
    /* Ranks may leave out the calls that do not concern them: see rigel_mpi_concerns. Each pair of
     * ranks then compares only its messages and the collective calls. */
    bool prunes;
    /* Calls kept for naming a difference, at about 200 bytes each; by default 32768. An older
     * difference is still an error, but is not named. */
    size_t history;
    /* Go on below MPI_THREAD_SERIALIZED, for an MPI that is known to bear it. */
    bool ignores_thread_level;
} rigel_mpi_config;

/* rigel_mpi_init(config) shares out the node, calls rigel_init and starts a thread for the
 * messages; `config` may be NULL. If it fails on one rank it fails on all. It does not nest.
 *
 * If MPI is not initialised, this does it, asking for MPI_THREAD_MULTIPLE, and rigel_mpi_shutdown
 * finalises it. Otherwise MPI must provide that level; MPI_THREAD_SERIALIZED is enough if the
 * program calls MPI only while no message of Rigel's is pending, as after rigel_mpi_wait_all.
 * Collective. */
rigel_status rigel_mpi_init_at(const rigel_mpi_config *config, size_t config_size,
                               size_t runtime_size, const char *file, int line);
#define rigel_mpi_init(...)                                                                  \
    rigel_mpi_init_at(__VA_ARGS__, sizeof(rigel_mpi_config), sizeof(rigel_config), __FILE__, \
                      __LINE__)

/* The first step of that, for a program that calls rigel_init itself beforehand. MPI must be
 * initialised. Among the ranks of one node:
 * - Those with the same affinity mask divide its cores, and each gets neighbouring ones. The mask
 *   is that of all the process's threads and of OpenMP's places, so OMP_PROC_BIND does not narrow
 *   it. Those under the same cgroup divide its CPU quota.
 * - Those that see the same GPUs, by CUDA_VISIBLE_DEVICES and their cgroups, divide them, or share
 *   them if there are too few.
 *
 * Settings win. If RIGEL_NCPU is more than the rank's part, the workers use the whole mask.
 * RIGEL_NCUDA counts from the rank's part, and RIGEL_CUDA_DEVICES chooses among all GPUs.
 * Collective over `comm`. */
rigel_status rigel_mpi_share_node(MPI_Comm comm);

/* rigel_mpi_wait_all, and then undoes rigel_mpi_init. After RIGEL_EDEADLOCK, release and call it
 * again. It fails on a rank that has not received an explicit message that was sent to it. A
 * receive or a large send that waits for a rank which has come here counts as a difference between
 * the ranks' calls. A rank that exits or finalises MPI without this aborts the job. Collective. */
rigel_status rigel_mpi_shutdown_at(const char *file, int line);
#define rigel_mpi_shutdown() rigel_mpi_shutdown_at(__FILE__, __LINE__)

/* This rank, or RIGEL_MPI_NO_RANK without init. Anywhere. */
int rigel_mpi_rank(void);

/* The number of ranks, or 0 without init. Anywhere. */
int rigel_mpi_size(void);

/* Merges all partial results, and waits for the tasks and messages of every rank. If a rank has had
 * a failure since the last such wait, all return one: their own, or the lowest rank's. Collective.
 */
rigel_status rigel_mpi_wait_all_at(const char *file, int line);
#define rigel_mpi_wait_all() rigel_mpi_wait_all_at(__FILE__, __LINE__)

/* The same for this rank's tasks and messages alone. It merges nothing. Program threads. */
rigel_status rigel_mpi_wait_local_at(const char *file, int line);
#define rigel_mpi_wait_local() rigel_mpi_wait_local_at(__FILE__, __LINE__)

/* A barrier that waits for no task, and lets all ranks take the same branch. If some give a failure
 * as `status`, all return one: their own, or the lowest rank's, with the message that
 * rigel_error_message() had there. Collective. */
rigel_status rigel_mpi_agree_at(rigel_status status, const char *file, int line);
#define rigel_mpi_agree(status) rigel_mpi_agree_at(status, __FILE__, __LINE__)

/* ---- Data ------------------------------------------------------------------------------------ */

/* Says which rank has the handle's value. All ranks register it with one shape or layout, and one
 * reduction; strides may differ. With RIGEL_MPI_EVERY_RANK each has a value of its own, which never
 * travels. Scratch space needs no owner. A later call moves nothing, so if the new owner has missed
 * a task's write, reading is an error: see rigel_mpi_move.
 *
 * Either a whole has an owner, or the pieces of one of its views have, and anything else is
 * refused. To change over, gather the pieces where they will be needed, and end the view with
 * rigel_unpartition. The calls of rigel.h may read the whole on a rank that has every piece. A
 * piece without an owner is checked against the pieces of another view only if all of those have
 * owners. Replicated. */
rigel_status rigel_mpi_set_owner_at(rigel_handle handle, int rank, const char *file, int line);
#define rigel_mpi_set_owner(handle, rank) rigel_mpi_set_owner_at(handle, rank, __FILE__, __LINE__)

/* Ranks know a handle by the order in which handles got their first owner. With `prunes`, a rank
 * need not register what never concerns it, if all name the handle by a tag instead, right after
 * rigel_mpi_set_owner. By itself, a tag only detects mistakes. Replicated. */
rigel_status rigel_mpi_set_tag_at(rigel_handle handle, uint64_t tag, const char *file, int line);
#define rigel_mpi_set_tag(handle, tag) rigel_mpi_set_tag_at(handle, tag, __FILE__, __LINE__)

/* With `prunes`: matches the messages that are derived for the handle as explicit ones, by its tag
 * on that channel, which nothing else may use. Two ranks need then keep the same order only among
 * the calls for that tag and the collective ones. The price is that a message with no match is only
 * a stall until the other rank comes to a collective call. Replicated. */
rigel_status rigel_mpi_match_by_tag_at(rigel_handle handle, uint64_t channel, const char *file,
                                       int line);
#define rigel_mpi_match_by_tag(handle, channel) \
    rigel_mpi_match_by_tag_at(handle, channel, __FILE__, __LINE__)

/* How a handle travels, instead of by its shape or, for a custom layout, as its plain fields and
 * the bytes in use of each array. Data from rigel_register_managed needs this. The functions get
 * the host's copy, on Rigel's thread for messages, and return as a body does. */
typedef struct rigel_mpi_packing {
    size_t size;
    int (*pack)(void *arg, const rigel_buffer *data, void **bytes, size_t *count);
    int (*unpack)(void *arg, const rigel_buffer *data, const void *bytes, size_t count);
    void (*free_packed)(void *arg, void *bytes, size_t count); /* by default, free */
    void *arg;
} rigel_mpi_packing;

/* Makes the handle travel that way. The struct is copied, and the handle needs no owner. Anywhere,
 * before the handle first travels. */
rigel_status rigel_mpi_set_packing_at(rigel_handle handle, const rigel_mpi_packing *packing,
                                      size_t packing_size, const char *file, int line);
#define rigel_mpi_set_packing(handle, ...) \
    rigel_mpi_set_packing_at(handle, __VA_ARGS__, sizeof(rigel_mpi_packing), __FILE__, __LINE__)

/* For a front end such as StarPU-MPI, whose programs may read and write any rank's copy and give
 * owners to both a whole and its pieces. Rigel then refuses neither. It asks `check` instead, if
 * that is not NULL, as rigel_set_access_check says; its RIGEL_EBUSY allows an access as one that
 * only takes a place in the order. If a call needs a copy that such a write has changed at both
 * ends, it is sent again; if at one end only, the ranks differ. A halo of such data does not
 * travel, and a read of it is refused if a part lacks another rank's write, or if that part's check
 * refuses. Call it before the handle has an owner. The thread that makes the replicated calls. */
rigel_status rigel_mpi_set_access_check(rigel_handle handle, rigel_access_check *check, void *arg);

/* The owner, RIGEL_MPI_EVERY_RANK, or RIGEL_MPI_NO_RANK if it has none, after the calls made so
 * far. The thread that makes the replicated calls. */
int rigel_mpi_owner(rigel_handle handle);

/* Whether `rank` has the current value. The owner knows that of every rank; another rank knows it
 * of itself and the owner. The thread that makes the replicated calls. */
bool rigel_mpi_has_copy(rigel_handle handle, int rank);

/* Whether this rank owns the handle, or keeps a copy or a partial result of it. With `prunes`, a
 * rank may leave out a call if it is not where the task runs or the data goes, and this is false
 * for each handle. Copies of what the call only reads do not count. A rank that leaves out a
 * change of owner must not use the handle again. A halo counts as all the pieces that it overlaps.
 * The thread that makes the replicated calls. */
bool rigel_mpi_concerns(rigel_handle handle);

/* Sends the value to `rank`, or to RIGEL_MPI_EVERY_RANK, where rigel_acquire can then read it. It
 * lands in the memory that the rank registered, if any. To the owner, this only merges partial
 * results. Of a halo, it sends the cells that the rank lacks. Replicated. */
rigel_status rigel_mpi_fetch_at(rigel_handle handle, int rank, const char *file, int line);
#define rigel_mpi_fetch(handle, rank) rigel_mpi_fetch_at(handle, rank, __FILE__, __LINE__)

/* The same for many handles. Replicated. */
rigel_status rigel_mpi_gather_at(const rigel_handle *handles, size_t count, int rank,
                                 const char *file, int line);
#define rigel_mpi_gather(...) rigel_mpi_gather_at(__VA_ARGS__, __FILE__, __LINE__)

/* rigel_acquire on every rank, after fetching what it reads; end it with rigel_release. After a
 * hold that writes, all ranks get the owner's value. If only others wrote, their copies are
 * poisoned and the next wait for all fails. Collective. */
rigel_status rigel_mpi_acquire_at(rigel_handle handle, rigel_mode mode, rigel_buffer *buffer,
                                  const char *file, int line);
#define rigel_mpi_acquire(handle, mode, buffer) \
    rigel_mpi_acquire_at(handle, mode, buffer, __FILE__, __LINE__)

/* Makes `rank` the owner and sends it the value, which must exist. The others drop their copies.
 * Replicated. */
rigel_status rigel_mpi_move_at(rigel_handle handle, int rank, const char *file, int line);
#define rigel_mpi_move(handle, rank) rigel_mpi_move_at(handle, rank, __FILE__, __LINE__)

/* A received copy is kept until the data is rewritten. This drops the handle's copies after the
 * tasks submitted so far, and gives their memory back. Copies that become stale give theirs back
 * unasked, except for the latest 64 MiB, since a halo comes again at the next step. Memory goes
 * back in whole pages, and only from copies of 16 KiB or more. Replicated. */
rigel_status rigel_mpi_flush_at(rigel_handle handle, const char *file, int line);
#define rigel_mpi_flush(handle) rigel_mpi_flush_at(handle, __FILE__, __LINE__)

/* The same for every handle. Replicated. */
rigel_status rigel_mpi_flush_all_at(const char *file, int line);
#define rigel_mpi_flush_all() rigel_mpi_flush_all_at(__FILE__, __LINE__)

/* rigel_mpi_flush, except that a rank whose task wrote the value can still read it by the calls of
 * rigel.h, if the handle was given to rigel_mpi_set_access_check. It no longer counts as a copy, so
 * a replicated call that needs it there sends it again. But it is dropped as a copy is, at the next
 * write or rigel_mpi_flush, unless a call of rigel.h has changed it. Replicated. */
rigel_status rigel_mpi_flush_received_at(rigel_handle handle, const char *file, int line);
#define rigel_mpi_flush_received(handle) rigel_mpi_flush_received_at(handle, __FILE__, __LINE__)

/* rigel_discard for the value, its copies and its partial results. The handle may be a whole whose
 * pieces have the owners. Replicated. */
rigel_status rigel_mpi_discard_at(rigel_handle handle, const char *file, int line);
#define rigel_mpi_discard(handle) rigel_mpi_discard_at(handle, __FILE__, __LINE__)

/* rigel_unregister, after merging partial results, also those of its pieces. Where there are none,
 * the plain call does as well. Replicated, program threads. */
rigel_status rigel_mpi_unregister_at(rigel_handle handle, const char *file, int line);
#define rigel_mpi_unregister(handle) rigel_mpi_unregister_at(handle, __FILE__, __LINE__)

/* The same for rigel_unregister_async. Replicated. */
rigel_status rigel_mpi_unregister_async_at(rigel_handle handle, const char *file, int line);
#define rigel_mpi_unregister_async(handle) rigel_mpi_unregister_async_at(handle, __FILE__, __LINE__)

/* ---- Tasks ----------------------------------------------------------------------------------- */

/* rigel_mpi_submit(&codelet, .data = {...}, ...)
 * rigel_mpi_submit_on(rank, &codelet, .data = {...}, ...)
 *
 * Submits a task on one rank, or on RIGEL_MPI_EVERY_RANK. For rigel_mpi_submit, or with
 * RIGEL_MPI_NO_RANK, the first of these that applies decides where it runs:
 * - It writes a handle that has one owner: on the owner of the first such handle.
 * - It writes only handles whose owner is RIGEL_MPI_EVERY_RANK: on every rank.
 * - It reads a handle that has one owner, or else reduces into one: on the owner of the first.
 * - Otherwise on rank 0.
 *
 * A halo counts there as the piece that it surrounds. All its cells must lie in handles with
 * owners, and only those cells travel, once after each write.
 *
 * What it writes away from the owner is sent back. Each rank's RIGEL_REDUCE tasks build a partial
 * result there. The owner merges those in the order of the ranks before any other access, and no
 * thread waits for that. A built-in floating-point sum instead has the K partial results of
 * rigel_set_reduction, and each goes to the rank of its next reducer. So it has the same bits as in
 * one process: see docs/mpi.md.
 *
 * The rank that runs it waits for `after` and calls the callback. `done` and `signals` give its
 * outcome on every rank, at the cost of a small message to each, so all ranks must have one of them
 * or none. With `prunes` they are complete at once on the other ranks, since some never see the
 * task. If the rank that should run the task refuses it, that rank alone returns the error, and
 * what the task would write is poisoned. Replicated. */
rigel_status rigel_mpi_submit_at(const rigel_task *task, int rank, const char *file, int line);
#define rigel_mpi_submit_on(rank, ...) \
    RIGEL_DESIGNATED(rigel_mpi_submit_at(RIGEL_TASK(__VA_ARGS__), rank, __FILE__, __LINE__))
#define rigel_mpi_submit(...) rigel_mpi_submit_on(RIGEL_MPI_NO_RANK, __VA_ARGS__)

/* The same in steps, for a front end that submits the task itself, or a program that does the work
 * under rigel_acquire:
 *
 *     rigel_mpi_plan plan = {.name = "scale", .data = data, .count = 2, .rank = RIGEL_MPI_NO_RANK};
 *     if (rigel_mpi_before_task(&plan) == RIGEL_OK)
 *         status = rigel_mpi_after_task(&plan, plan.runs_here ? submit(...) : RIGEL_OK);
 */
typedef struct rigel_mpi_plan {
    size_t size;
    const char *name; /* the same on every rank; may be NULL */
    const rigel_access *data;
    size_t count;
    int rank;       /* as for rigel_mpi_submit_at, so 0 is rank 0; receives the choice */
    bool runs_here; /* receives whether this rank must run it */
} rigel_mpi_plan;

/* Chooses the rank, and posts the messages that bring the task its data. Replicated. */
rigel_status rigel_mpi_before_task_at(rigel_mpi_plan *plan, size_t plan_size, const char *file,
                                      int line);
#define rigel_mpi_before_task(plan) \
    rigel_mpi_before_task_at(plan, sizeof(rigel_mpi_plan), __FILE__, __LINE__)

/* Must be the next replicated call after that succeeded, or all ranks fail. It sends back what the
 * task wrote and drops stale copies. If `submitted` is a failure, it poisons what the task would
 * write with this thread's rigel_error_message(), and returns both unchanged. Replicated. */
rigel_status rigel_mpi_after_task_at(const rigel_mpi_plan *plan, size_t plan_size,
                                     rigel_status submitted, const char *file, int line);
#define rigel_mpi_after_task(plan, submitted) \
    rigel_mpi_after_task_at(plan, sizeof(rigel_mpi_plan), submitted, __FILE__, __LINE__)

/* ---- Explicit messages ----------------------------------------------------------------------- */

typedef struct rigel_mpi_message {
    size_t size;
    int peer; /* may be this rank */
    uint64_t tag;
    uint64_t channel;  /* a second tag, which keeps libraries or communicators apart */
    rigel_event *done; /* receives the event of its end, callback included */
    /* Runs on Rigel's thread for messages, once the handle is free again. It must not block. */
    rigel_callback *callback;
    void *callback_arg;
    bool synchronous; /* a send of any bytes at all ends only once its receive has begun */
} rigel_mpi_message;

/* rigel_mpi_send(handle, .peer = 1, .tag = 7)
 *
 * Sends this rank's copy, read in its place among the tasks. It does not wait, and only the two
 * ranks call. Messages with one peer, tag and channel match in the order of the calls. The handles
 * need no owner, and must have as many bytes or the same layout: a message that does not fit
 * poisons its handle. Poison travels too. If the handle has unmerged partial results, the message
 * fails at both ends. A message may have any size. A large send, of over 3,840 bytes, ends only
 * once its receive has begun. Anywhere. */
rigel_status rigel_mpi_send_at(rigel_handle handle, const rigel_mpi_message *message,
                               size_t message_size, const char *file, int line);
#define rigel_mpi_send(handle, ...)                                                           \
    RIGEL_DESIGNATED(rigel_mpi_send_at(handle, RIGEL_ADDRESS(rigel_mpi_message, __VA_ARGS__), \
                                       sizeof(rigel_mpi_message), __FILE__, __LINE__))

/* rigel_mpi_receive(handle, .peer = 0, .tag = 7)
 *
 * The other end: overwrites this rank's copy, in its place among the tasks. If another rank owns
 * the handle, the calls of rigel.h may then use that copy freely, until a replicated call fills or
 * outdates it. Anywhere. */
rigel_status rigel_mpi_receive_at(rigel_handle handle, const rigel_mpi_message *message,
                                  size_t message_size, const char *file, int line);
#define rigel_mpi_receive(handle, ...)                                                           \
    RIGEL_DESIGNATED(rigel_mpi_receive_at(handle, RIGEL_ADDRESS(rigel_mpi_message, __VA_ARGS__), \
                                          sizeof(rigel_mpi_message), __FILE__, __LINE__))

/* ---- Looking inside -------------------------------------------------------------------------- */

/* This rank's messages of data so far, without their envelopes. */
typedef struct rigel_mpi_traffic {
    size_t size;
    uint64_t messages_sent, messages_received;
    uint64_t bytes_sent, bytes_received;
} rigel_mpi_traffic;

/* Reports them. Anywhere. */
rigel_status rigel_mpi_get_traffic_sized(rigel_mpi_traffic *traffic, size_t size);
#define rigel_mpi_get_traffic(traffic) \
    rigel_mpi_get_traffic_sized(traffic, sizeof(rigel_mpi_traffic))

#ifdef __cplusplus
}
#endif

#endif
