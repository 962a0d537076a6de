/* What all of librigel-mpi shares: who this rank is, and how errors are reported. Start here.
 *
 * Every rank makes the same *replicated* calls, such as rigel_mpi_submit. From them each rank works
 * out by itself which messages it must send and receive; those are *derived* messages. *Explicit*
 * ones come from rigel_mpi_send and rigel_mpi_receive. A message takes this path:
 *
 *   tasks.c, data.c, holds.c   the public call, which adds a step to the history (history.h)
 *   halos.h, borders.h         turn a read of a halo into reads of parts of handles
 *   copies.h                   decides which ranks need the data, from the records (records.h)
 *   partials.h                 does the same for the partial results of reductions
 *   transfer.h                 one end of the message, which waits for a hold on its handle
 *   requests.h, progress.h     hand the transfer to the progress thread
 *   exchange.h, matching.h     pair a receive with the message that has come for it
 *   wire.h                     the MPI calls
 *
 * A *local* call is a call of rigel.h, which only one rank makes. access_check.h keeps those from
 * breaking coherence, and divergence.h reports ranks whose replicated calls differ.
 *
 * The comments name three kinds of thread:
 * - The *replicated thread* is the one that is in a replicated call. There is one at most.
 * - The *progress thread* is the front end's own, and moves all messages.
 * - *Any thread* includes the runtime's workers, and the program's other threads.
 *
 * Any thread may call the functions in this header, except where one blocks. */
#ifndef RIGEL_MPI_WORLD_H
#define RIGEL_MPI_WORLD_H

#include "../common/buffers.h"
#include "../common/calls.h"
#include "../common/hash.h"
#include "../common/macros.h"
#include "../common/memory.h"

#include <rigel/mpi.h>

#include <stdarg.h>
#include <stdatomic.h>

/* Init fills this, and then sets `is_up`. A thread that has seen `is_up`, as check_up does with an
 * acquire load, may read the other fields without a lock. */
extern struct world {
    atomic_bool is_up;
    int rank, size;
    /* Ranks may leave out the replicated calls that do not concern them. */
    bool prunes;
    bool shares_mpi; /* MPI_THREAD_MULTIPLE: the program may be in MPI at the same time */
} world;

/* On whose behalf this thread is calling the runtime. The runtime runs the access check on the
 * calling thread, so the check can read this. */
extern _Thread_local enum caller {
    PROGRAM,
    MESSAGE,       /* an explicit send or receive of the program's */
    FRONT_END,     /* a replicated call, which keeps the copies coherent itself */
    LIVENESS_TEST, /* these two: see overlaps_has_ended */
    LIVENESS_CONFIRMED
} caller;

/* A public call, and where the program made it. */
struct site {
    const char *call;
    const char *file; /* may be NULL */
    int line;
};

/* A message that is built in pieces. What does not fit is cut off. Zeroing `length` is enough to
 * start one, which spares hot paths clearing the rest. */
struct text {
    size_t length;
    char chars[2048];
};

void text_add(struct text *text, const char *format, ...) PRINTF(2);
void text_add_list(struct text *text, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));
void text_add_site(struct text *text, struct site site); /* " at main.c:42" */

/* Copies a user's name, cut to fit and without control characters. */
void copy_name(char *to, size_t room, const char *name);

/* Sets this thread's message to "call at file:line: ...", and returns `status`. */
rigel_status refuse(rigel_status status, struct site site, const char *format, ...) PRINTF(3);

/* False on a thread of Rigel's, which runs bodies and callbacks. The thread must not be recording.
 */
bool is_program_thread(void);

/* RIGEL_ESTATE unless the front end is up. */
rigel_status check_up(struct site site);

enum {
    LARGEST_STRUCT = 4096
};

/* Copies a public struct that may come from an older or a newer header. Its first field is its
 * size, or 0 for `size` bytes. Missing fields become zero; unknown ones must be zero. */
rigel_status read_sized(void *ours, size_t our_size, const void *given, size_t size,
                        struct site site);

/* Makes a call of the runtime, whose messages then name the call that the program made. */
#define CALL_AS(site, runtime_call) CALL_NAMED((site).call, true, runtime_call)

/* rigel_wait under CALL_AS. */
rigel_status wait_as(struct site site, rigel_event event);

/* The first of several failures, kept while later calls overwrite this thread's message. */
struct failure {
    rigel_status status;
    struct text message;
};

/* Keeps `status` with this thread's message, unless it is RIGEL_OK or a failure is kept already. */
void failure_keep(struct failure *first, rigel_status status);

/* Returns the kept status. If that is a failure, its message becomes this thread's again. */
rigel_status failure_restore(const struct failure *failure);

/* Prints to stderr, unless RIGEL_LOG is off. */
void log_error(const char *message);

/* Ends all ranks, for a failure after which this one could not keep its side of the protocol. */
_Noreturn void abort_job(const char *reason, int exit_status);

/* Aborts the job if a call of MPI fails. It is needed where the program's error handler applies,
 * which may be MPI_ERRORS_RETURN. After an error the state of MPI is undefined, and the other ranks
 * may not know. */
#define REQUIRE(call) require_success(call, #call)
void require_success(int error, const char *call);

/* RIGEL_EINVAL for MPI_COMM_NULL or an intercommunicator. */
rigel_status check_communicator(MPI_Comm comm, struct site site);

typedef int64_t nanos;
#define MICROSECOND ((nanos)1000)
#define MILLISECOND (1000 * MICROSECOND)
nanos now(void);

#endif
