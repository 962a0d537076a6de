#include "base/cuda.h"

#include "base/frame.h"

#include <dlfcn.h>

enum {
    CUDA_STREAM_PER_THREAD = 2,
    CUDA_NOT_READY = 600 /* cudaErrorNotReady, which does not mean that the body failed */
};

/* Each executable or library that links the CUDA runtime statically has its own copy, with its own
 * last error. A plug-in takes the write lock before it is unloaded, so its code stays while a
 * reader calls it. */
static struct {
    pthread_rwlock_t lock;
    struct runtime {
        int (*take_error)(void);
        const char *(*error_text)(int error);
        size_t objects; /* how many times it has been registered */
    } * at;
    size_t count;
} runtimes = {.lock = PTHREAD_RWLOCK_INITIALIZER};

/* What this thread's body passed to STARPU_CUDA_REPORT_ERROR. */
static _Thread_local struct report {
    int error;
    bool is_taken; /* Rigel has had it; it stays only for cuda_error_text */
    call_site site;
} reported;

static struct runtime *find_runtime(starpu_rigel_function *take_error) {
    for (size_t i = 0; i < runtimes.count; i++)
        if (runtimes.at[i].take_error == (int (*)(void))take_error)
            return &runtimes.at[i];
    return NULL;
}

void starpu_rigel_add_cuda_runtime(starpu_rigel_function *take_error,
                                   starpu_rigel_function *error_text) {
    if (!take_error || !error_text)
        return;
    pthread_rwlock_wrlock(&runtimes.lock);
    struct runtime *known = find_runtime(take_error);
    if (known) {
        known->objects++;
    } else {
        runtimes.at = reallocate(runtimes.at, runtimes.count + 1, sizeof *runtimes.at);
        runtimes.at[runtimes.count++] =
            (struct runtime){(int (*)(void))take_error, (const char *(*)(int))error_text, 1};
    }
    pthread_rwlock_unlock(&runtimes.lock);
}

void starpu_rigel_remove_cuda_runtime(starpu_rigel_function *take_error) {
    if (layer.is_forked)
        return;
    pthread_rwlock_wrlock(&runtimes.lock);
    struct runtime *known = find_runtime(take_error);
    if (known && --known->objects == 0)
        *known = runtimes.at[--runtimes.count];
    pthread_rwlock_unlock(&runtimes.lock);
}

/* Gives the first error, and clears them all. */
static int cuda_take_error(void) {
    if (reported.is_taken)
        reported = (struct report){0};
    int first = reported.error;
    reported.is_taken = first != 0;
    pthread_rwlock_rdlock(&runtimes.lock);
    for (size_t i = 0; i < runtimes.count; i++) {
        int error = runtimes.at[i].take_error();
        if (!first && error != CUDA_NOT_READY)
            first = error;
    }
    pthread_rwlock_unlock(&runtimes.lock);
    return first;
}

int cuda_peek_error(void) {
    int error = cuda_take_error();
    reported.error = error;
    reported.is_taken = false;
    return error;
}

static const char *cuda_error_text(int error) {
    static _Thread_local char text[512];
    pthread_rwlock_rdlock(&runtimes.lock);
    int length = snprintf(text, sizeof text, "%.200s",
                          runtimes.count ? runtimes.at[0].error_text(error) : "see cudaError_t");
    pthread_rwlock_unlock(&runtimes.lock);
    if (reported.error == error && reported.site.file)
        snprintf(text + length, sizeof text - (size_t)length, ", reported by %s at %s:%d",
                 reported.site.call, basename(reported.site.file), reported.site.line);
    return text;
}

static int query_no_kernel(const void *kernel, rigel_kernel_limits *limits) {
    (void)kernel, (void)limits;
    return -1;
}

rigel_cuda_body cuda_body_of(rigel_body *body) {
    return (rigel_cuda_body){.size = sizeof(rigel_cuda_body),
                             .body = body,
                             .take_error = cuda_take_error,
                             .error_text = cuda_error_text,
                             .query_kernel = query_no_kernel};
}

/* ---- Errors that a body reports -------------------------------------------------------------- */

static void fail_body(call_site site, const char *library, int status, const char *words) {
    if (!this_frame || !this_frame->call)
        die(site, "%s error %d%s%s", library, status, *words ? ", " : "", words);
    if (!this_frame->failure)
        this_frame->failure =
            fail_with("%s error %d%s%s, reported by %s at %s:%d", library, status,
                      *words ? ", " : "", words, site.call, basename(site.file), site.line);
}

void starpu_cuda_report_error(const char *function, const char *file, int line, int status) {
    call_site site = {function, file, line};
    if (status == 0)
        return;
    if (!starpu_cuda_get_local_stream() || status == CUDA_NOT_READY) {
        fail_body(site, "CUDA", status, cuda_error_text(status));
    } else if (!this_frame->failure) {
        /* Hand the code to Rigel as if the body had left it in the runtime, so that Rigel can
         * recognise a binary that does not fit the GPU. */
        reported = (struct report){status, false, site};
        this_frame->failure = status;
    }
}

void starpu_cublas_report_error(const char *function, const char *file, int line, int status) {
    if (status)
        fail_body((call_site){function, file, line}, "cuBLAS", status, "");
}

void starpu_cusolver_report_error(const char *function, const char *file, int line, int status) {
    if (status)
        fail_body((call_site){function, file, line}, "cuSOLVER", status, "");
}

/* ---- Streams --------------------------------------------------------------------------------- */

struct CUstream_st *starpu_cuda_get_local_stream(void) {
    const rigel_call *call = this_frame ? this_frame->call : NULL;
    return call && node_is_gpu(node_of(call->device)) ? call->stream : NULL;
}

starpu_rigel_function *find_function(const char *const *libraries, const char *name) {
    void *symbol = dlsym(RTLD_DEFAULT, name);
    for (int loads = 0; !symbol && loads < 2; loads++) {
        for (const char *const *file = libraries; !symbol && *file; file++) {
            void *library = dlopen(*file, RTLD_LAZY | (loads ? 0 : RTLD_NOLOAD)); /* never closed */
            symbol = library ? dlsym(library, name) : NULL;
        }
    }
    starpu_rigel_function *function;
    memcpy(&function, &symbol, sizeof function);
    return function;
}

static starpu_rigel_function *driver_function(const char *name) {
    return find_function((const char *[]){"libcuda.so.1", NULL}, name);
}

/* A thread without a context gets the first GPU at its next call of the CUDA runtime. */
int cuda_current_ordinal(void) {
    typedef int getter(int *ordinal);
    static getter *_Atomic get_device;
    if (!get_device)
        get_device = (getter *)driver_function("cuCtxGetDevice");
    int ordinal;
    return get_device && get_device(&ordinal) == 0 ? ordinal : 0;
}

/* Waits for the stream, and for what the program's function may have queued on either default
 * stream. Synchronising the legacy default stream would wait for other workers too. An event that
 * is recorded on this stream comes after just the work that the legacy stream has now. */
static int finish_streams(struct CUstream_st *stream) {
    static struct {
        int (*_Atomic make_event)(void **event, unsigned flags);
        int (*_Atomic record)(void *event, struct CUstream_st *stream);
        int (*_Atomic destroy_event)(void *event);
        int (*_Atomic synchronize)(struct CUstream_st *stream);
    } cu;
    /* No lock: threads that race here store the same values, and `synchronize` is stored last, so a
     * thread that sees it also sees the others. */
    if (!cu.synchronize) {
        cu.make_event = (int (*)(void **, unsigned))driver_function("cuEventCreate");
        cu.record = (int (*)(void *, struct CUstream_st *))driver_function("cuEventRecord");
        cu.destroy_event = (int (*)(void *))driver_function("cuEventDestroy_v2");
        cu.synchronize = (int (*)(struct CUstream_st *))driver_function("cuStreamSynchronize");
    }
    void *event;
    int error = cu.synchronize ? cu.make_event(&event, 0) : -1;
    if (error)
        return error;
    if (!(error = cu.record(event, stream)) && !(error = cu.synchronize(stream)))
        error = cu.synchronize((struct CUstream_st *)CUDA_STREAM_PER_THREAD);
    cu.destroy_event(event);
    return error;
}

int cuda_finish(struct CUstream_st *stream) {
    int error = finish_streams(stream);
    return error ? fail_with("waiting for its stream gave the CUDA error %d", error) : 0;
}
