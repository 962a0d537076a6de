/* What all parts of the MPI front end share: who this rank is, and how errors are worded.
 *
 * Replicated calls run on the program's thread, and decide which messages there are (copies.h).
 * The calls of rigel.h on the same handles pass an access check (access_check.h).
 * Each message is a transfer that borrows its handle from the runtime (transfer.h). Once it has the
 * handle it goes to the progress thread, which alone calls MPI (exchange.h, wire.h).
 */
#ifndef RIGEL_MPI_WORLD_H
#define RIGEL_MPI_WORLD_H

#include "../common/calls.h"
#include "../common/hash.h"
#include "../common/macros.h"
#include "../common/memory.h"

#include <rigel/mpi.h>

#include <stdarg.h>
#include <stdatomic.h>

/* Set by init, before `is_up`. */
extern struct world {
    atomic_bool is_up;
    int rank, size;
    bool prunes;
    bool shares_mpi; /* MPI_THREAD_MULTIPLE: the program may be in MPI at the same time */
} world;

/* On whose behalf this thread calls the runtime, for the access check to read. */
extern _Thread_local enum caller {
    PROGRAM,
    MESSAGE,       /* an explicit send or receive of the program's */
    FRONT_END,     /* a replicated call, which keeps the copies coherent itself */
    LIVENESS_TEST, /* see has_ended in overlaps.c */
    LIVENESS_CONFIRMED
} caller;

/* A public call, and where the program made it. */
struct site {
    const char *call;
    const char *file; /* may be NULL */
    int line;
};

/* What does not fit is cut. */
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

/* RIGEL_ESTATE unless the front end is up. */
rigel_status check_up(struct site site);

enum {
    LARGEST_STRUCT = 4096
};

/* Reads a public struct that starts with its size, or has `size` bytes if that is 0. */
rigel_status read_sized(void *ours, size_t our_size, const void *given, size_t size,
                        struct site site);

/* Makes a call of the runtime, whose messages then name the call that the program made. */
#define CALL_AS(site, runtime_call) CALL_NAMED((site).call, true, runtime_call)

/* rigel_wait, made in that way. */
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

/* To stderr, unless RIGEL_LOG is off. */
void log_error(const char *message);

/* Ends all ranks, for a failure after which this one could not keep its side of the protocol. */
_Noreturn void abort_job(const char *reason, int exit_status);

/* For a call of MPI whose errors go to a handler of the program's, which may be MPI_ERRORS_RETURN.
 * The state of MPI is undefined after one, and the other ranks may not have seen it. */
#define REQUIRE(call) require_success(call, #call)
void require_success(int error, const char *call);

/* RIGEL_EINVAL unless Rigel can run on it. */
rigel_status check_communicator(MPI_Comm comm, struct site site);

typedef int64_t nanos;
#define MICROSECOND ((nanos)1000)
#define MILLISECOND (1000 * MICROSECOND)
nanos now(void);

#endif
