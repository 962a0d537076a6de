#include "trace/output.h"

#include "base/log.h"
#include "base/status.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

int output_rank(void) {
    static const char *const names[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK",
                                        "SLURM_PROCID"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *value = getenv(names[i]);
        char *end = NULL;
        long rank = value ? strtol(value, &end, 10) : -1;
        if (rank >= 0 && rank <= INT_MAX && end != value && !*end)
            return (int)rank;
    }
    return -1;
}

/* Replaces the placeholders in a file name. */
static rigel_status expand(const struct output *output, const char *pattern, struct text *path) {
    char host[HOST_NAME_MAX + 1] = "";
    text_clear(path);
    for (const char *letter = pattern; *letter; letter++) {
        if (*letter != '%' || *++letter == '%')
            text_add(path, "%c", *letter);
        else if (*letter == 'p')
            text_add(path, "%d", getpid());
        else if (*letter == 'r')
            text_add(path, "%d", MAX(output_rank(), 0));
        else if (*letter == 'h')
            text_add(path, "%s", gethostname(host, HOST_NAME_MAX) == 0 ? host : "unknown");
        else
            return fail(RIGEL_EINVAL,
                        "%s=%s: the placeholders are %%p (process id), %%r (rank), %%h (host) and "
                        "%%%% (a percent sign)",
                        output->setting, quoted(pattern).chars);
    }
    if (path->length >= MIN(TEXT_CAPACITY, PATH_MAX) - 1)
        return fail(RIGEL_EINVAL, "%s: the file name is too long", output->setting);
    return RIGEL_OK;
}

static rigel_status refuse(const struct output *output, const char *path, const char *reason) {
    return fail(RIGEL_ESYSTEM, "%s: cannot write \"%s\": %s", output->setting, plain_of(path).chars,
                reason);
}

/* Locks the opened file, and empties it unless this run `continues` an earlier one of the process.
 * Returns NULL, or the reason for failing. */
static const char *take_over(struct output *output, bool continues) {
    struct stat facts;
    if (fstat(output->descriptor, &facts) != 0 || fcntl(output->descriptor, F_SETFL, 0) != 0)
        return strerror(errno);
    output->is_regular = S_ISREG(facts.st_mode);
    output->length = continues && output->is_regular ? facts.st_size : 0;
    if (!output->is_regular)
        return NULL;
    /* Some parallel file systems have no locks, which is no reason to refuse. */
    if (flock(output->descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return "another process or setting is writing it; put %r (the rank) or %p (the process id) "
               "in the name";
    bool is_stale = facts.st_size > output->length;
    return is_stale && ftruncate(output->descriptor, 0) != 0 ? strerror(errno) : NULL;
}

rigel_status output_open(struct output *output, const char *pattern) {
    struct text path;
    rigel_status status = expand(output, pattern, &path);
    if (status)
        return status;
    /* Without O_NONBLOCK, a pipe that nobody reads would hang here. */
    output->descriptor = open(path.chars, O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666);
    if (output->descriptor < 0)
        return refuse(output, path.chars, strerror(errno));
    const char *reason = take_over(output, strcmp(path.chars, output->path) == 0);
    if (reason) {
        close(output->descriptor);
        return refuse(output, path.chars, reason);
    }
    memcpy(output->path, path.chars, path.length + 1);
    output->is_open = true;
    output->is_sealed = false;
    atomic_store(&output->has_gap, false);
    return RIGEL_OK;
}

/* A pipe whose reader has left must not end the process, on whichever thread this runs. */
static ssize_t write_to_stream(int descriptor, const char *bytes, size_t count) {
    sigset_t broken_pipe, before;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
    ssize_t written = write(descriptor, bytes, count);
    int error = errno;
    if (written != (ssize_t)count) /* a partial write can raise SIGPIPE too */
        sigtimedwait(&broken_pipe, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = error;
    return written;
}

/* Returns 0, or the error number. */
static int write_at(const struct output *output, off_t offset, const char *bytes, size_t count) {
    for (size_t done = 0; done < count;) {
        ssize_t step =
            output->is_regular
                ? pwrite(output->descriptor, bytes + done, count - done, offset + (off_t)done)
                : write_to_stream(output->descriptor, bytes + done, count - done);
        if (step == 0 || (step < 0 && errno != EINTR))
            return step ? errno : ENOSPC;
        done += (size_t)MAX(step, 0);
    }
    return 0;
}

static int write_ending(const struct output *output, off_t offset) {
    return write_at(output, offset, output->ending, strlen(output->ending));
}

/* Returns 0, or the error number. After a failure a regular file is as it was before. */
static int append(struct output *output, const char *bytes, size_t count) {
    int error = write_at(output, output->length, bytes, count);
    if (!error && output->is_regular)
        error = write_ending(output, output->length + (off_t)count);
    if (!error)
        output->length += (off_t)count;
    else if (output->is_regular && ftruncate(output->descriptor, output->length) == 0)
        write_ending(output, output->length);
    output->is_sealed = error != 0;
    return error;
}

rigel_status output_begin(struct output *output, const void *bytes, size_t count) {
    int error = append(output, bytes, count);
    return error ? refuse(output, output->path, strerror(error)) : RIGEL_OK;
}

void output_write(struct output *output, const void *bytes, size_t count) {
    if (output->is_sealed)
        return;
    /* What follows a gap may refer to what was lost in it. */
    int error = atomic_load(&output->has_gap) ? ENOMEM : count ? append(output, bytes, count) : 0;
    if (!error)
        return;
    output_seal(output);
    log_line(LOG_ERROR,
             "%s: cannot write \"%s\": %s; it ends after %s, and the run goes on without it",
             output->setting, plain_of(output->path).chars, strerror(error),
             bytes_of((size_t)output->length).chars);
}

void output_seal(struct output *output) {
    if (!output->is_sealed && !output->is_regular)
        write_ending(output, 0);
    output->is_sealed = true;
}

void output_close(struct output *output) {
    if (!output->is_open)
        return;
    bool has_failed = output->is_sealed;
    output_seal(output);
    flock(output->descriptor, LOCK_UN); /* a forked child would keep the lock */
    if (close(output->descriptor) != 0 && !has_failed)
        log_line(LOG_ERROR, "%s: cannot finish \"%s\": %s", output->setting,
                 plain_of(output->path).chars, strerror(errno));
    output->is_open = false;
}
