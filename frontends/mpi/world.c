#include "world.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

struct world world;
_Thread_local enum caller caller;

void text_add_list(struct text *text, const char *format, va_list arguments) {
    size_t room = sizeof text->chars - text->length;
    int added = vsnprintf(text->chars + text->length, room, format, arguments);
    text->length += MIN((size_t)MAX(added, 0), room - 1);
}

void text_add(struct text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_add_list(text, format, arguments);
    va_end(arguments);
}

void text_add_site(struct text *text, struct site site) {
    if (site.file)
        text_add(text, " at %s:%d", basename(site.file), site.line);
}

void copy_name(char *to, size_t room, const char *name) {
    size_t length = 0;
    for (; name && name[length] && length + 1 < room; length++)
        to[length] = (char)((unsigned char)name[length] < ' ' ? '?' : name[length]);
    to[length] = '\0';
}

rigel_status refuse(rigel_status status, struct site site, const char *format, ...) {
    struct text text = {0};
    text_add(&text, "%s", site.call);
    text_add_site(&text, site);
    text_add(&text, ": ");
    va_list arguments;
    va_start(arguments, format);
    text_add_list(&text, format, arguments);
    va_end(arguments);
    rigel_refuse(status, text.chars);
    return status;
}

/* A wait for no event fails on a thread that must not block. Submit asks for every task, so a yes
 * is remembered. */
bool is_program_thread(void) {
    static _Thread_local bool is_known;
    if (!is_known)
        is_known = tolerate(rigel_wait((rigel_event){0})) == RIGEL_OK;
    return is_known;
}

rigel_status check_up(struct site site) {
    return atomic_load_explicit(&world.is_up, memory_order_acquire)
               ? RIGEL_OK
               : refuse(RIGEL_ESTATE, site, "call rigel_mpi_init first");
}

rigel_status read_sized(void *ours, size_t our_size, const void *given, size_t size,
                        struct site site) {
    size_t own_size;
    memcpy(&own_size, given, sizeof own_size);
    size = own_size ? own_size : size;
    if (size < sizeof own_size || size > LARGEST_STRUCT)
        return refuse(RIGEL_EINVAL, site, "%zu is not the size of its struct; is that initialised?",
                      size);
    memset(ours, 0, our_size);
    memcpy(ours, given, MIN(size, our_size));
    for (size_t i = our_size; i < size; i++)
        if (((const char *)given)[i])
            return refuse(RIGEL_EINVAL, site, "the struct sets a field that this version lacks");
    return RIGEL_OK;
}

rigel_status wait_as(struct site site, rigel_event event) {
    return CALL_AS(site, rigel_wait_at(event, site.file, site.line));
}

/* A later failure's message is read too, or the runtime would print it at shutdown. */
void failure_keep(struct failure *first, rigel_status status) {
    if (!tolerate(status) || first->status)
        return;
    first->status = status;
    text_add(&first->message, "%s", rigel_error_message());
}

rigel_status failure_restore(const struct failure *failure) {
    if (failure->status)
        rigel_fail(failure->message.chars);
    return failure->status;
}

void log_error(const char *message) {
    if (strcmp(setting_value("RIGEL_LOG"), "off") != 0)
        fprintf(stderr, "rigel: %s\n", message);
}

void abort_job(const char *reason, int exit_status) {
    fprintf(stderr, "rigel: rank %d %s, so the job is aborted\n", world.rank, reason);
    fflush(NULL);
    MPI_Abort(MPI_COMM_WORLD, exit_status);
    _Exit(exit_status);
}

void require_success(int error, const char *call) {
    if (error == MPI_SUCCESS)
        return;
    char description[MPI_MAX_ERROR_STRING] = "";
    int length;
    MPI_Error_string(error, description, &length);
    struct text reason = {0};
    text_add(&reason, "got an error from %.*s (%s)", (int)strcspn(call, "("), call, description);
    abort_job(reason.chars, EXIT_FAILURE);
}

rigel_status check_communicator(MPI_Comm comm, struct site site) {
    if (comm == MPI_COMM_NULL)
        return refuse(RIGEL_EINVAL, site, "the communicator is MPI_COMM_NULL");
    int is_inter;
    REQUIRE(MPI_Comm_test_inter(comm, &is_inter));
    return is_inter ? refuse(RIGEL_EINVAL, site,
                             "it is an intercommunicator; MPI_Intercomm_merge makes one that suits")
                    : RIGEL_OK;
}

void out_of_memory(size_t count, size_t size) {
    (void)count, (void)size;
    abort_job("has no memory left for its messages", EXIT_FAILURE);
}

nanos now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000 * MILLISECOND + time.tv_nsec;
}
