#include "cuda_libraries.h"

#include "base/cuda.h"
#include "base/frame.h"

#include <starpu_cublasLt.h>
#include <starpu_cublas_v2.h>
#include <starpu_cusolver.h>

static const char *const cublas_files[] = {"libcublas.so.13", "libcublas.so.12", "libcublas.so",
                                           NULL};
static const char *const cublas_lt_files[] = {"libcublasLt.so.13", "libcublasLt.so.12",
                                              "libcublasLt.so", NULL};
static const char *const cusolver_files[] = {"libcusolver.so.12", "libcusolver.so.11",
                                             "libcusolver.so", NULL};

static const struct library {
    const char *name;
    const char *const *files;
    const char *create, *set_stream, *destroy;
} cublas = {"cuBLAS", cublas_files, "cublasCreate_v2", "cublasSetStream_v2", "cublasDestroy_v2"},
  cublas_lt = {"cuBLASLt", cublas_lt_files, "cublasLtCreate", NULL, "cublasLtDestroy"},
  cusolver = {"cuSOLVER", cusolver_files, "cusolverDnCreate", "cusolverDnSetStream",
              "cusolverDnDestroy"};

struct made {
    void *handle;
    int (*destroy)(void *handle);
};

static _Thread_local const struct library *wanted; /* tells `create` which library */

static starpu_rigel_function *function_of(const struct library *library, const char *name) {
    starpu_rigel_function *function = find_function(library->files, name);
    if (!function)
        die((call_site){.call = library->name},
            "%s is not found; link %s or put it on "
            "LD_LIBRARY_PATH",
            name, library->files[2]);
    return function;
}

/* Makes a handle, and gives the library's status. A NULL stream is the default one. */
static int make(const struct library *library, struct CUstream_st *stream, struct made *made) {
    made->destroy = (int (*)(void *))function_of(library, library->destroy);
    int status = ((int (*)(void **))function_of(library, library->create))(&made->handle);
    if (status || !stream || !library->set_stream)
        return status;
    status = ((int (*)(void *, struct CUstream_st *))function_of(library, library->set_stream))(
        made->handle, stream);
    if (status)
        made->destroy(made->handle);
    return status;
}

/* ---- Outside CUDA functions ------------------------------------------------------------------ */

static pthread_mutex_t shared_lock = PTHREAD_MUTEX_INITIALIZER;
static struct shared {
    const struct library *library;
    int ordinal;
    struct made made;
    struct shared *next;
} * shared_handles;

/* A handle belongs to the GPU that was current when it was made. */
static void *shared_handle(const struct library *library) {
    if (!layer.has_gpu && !find_function(library->files, library->create))
        return NULL;
    int ordinal = cuda_current_ordinal();
    pthread_mutex_lock(&shared_lock);
    struct shared *shared = shared_handles;
    while (shared && (shared->library != library || shared->ordinal != ordinal))
        shared = shared->next;
    struct made made;
    int status = shared ? 0 : make(library, NULL, &made);
    if (!shared && !status)
        shared_handles = shared =
            HEAP_COPY((struct shared){library, ordinal, made, shared_handles});
    pthread_mutex_unlock(&shared_lock);
    if (status && layer.has_gpu)
        die((call_site){.call = library->name}, "making a handle gave the status %d", status);
    return shared ? shared->made.handle : NULL;
}

void libraries_close(void) {
    pthread_mutex_lock(&shared_lock);
    for (struct shared *shared; (shared = shared_handles);) {
        shared_handles = shared->next;
        shared->made.destroy(shared->made.handle);
        free(shared);
    }
    pthread_mutex_unlock(&shared_lock);
}

/* ---- In CUDA functions ----------------------------------------------------------------------- */

static int create(const rigel_call *call, void **value) {
    struct made made;
    int status = make(wanted, call->stream, &made);
    if (status)
        return fail_with("making a %s handle gave the status %d", wanted->name, status);
    *value = HEAP_COPY(made);
    return 0;
}

static void destroy(void *value) {
    struct made *made = value;
    made->destroy(made->handle);
    free(made);
}

static void *local_handle(const struct library *library) {
    if (!node_is_gpu(starpu_worker_get_local_memory_node()))
        return shared_handle(library);
    void *made = NULL;
    wanted = library;
    int failure = rigel_get_local(this_frame->call,
                                  (&(rigel_local){.name = library->name, create, destroy}), &made);
    if (!this_frame->failure)
        this_frame->failure = failure;
    return failure ? NULL : ((struct made *)made)->handle;
}

static void make_handle(void *library) {
    local_handle(library);
}

/* Programs call the init functions whether or not they use the library, so it may be absent. */
static void make_handles(call_site site, const struct library *library) {
    if (layer.has_gpu && !atomic_load(&layer.is_paused) && !this_frame &&
        find_function(library->files, library->create))
        starpu_execute_on_each_worker_ex_at(site, make_handle, (void *)library, STARPU_CUDA,
                                            site.call);
}

void starpu_cublas_init(void) {
    make_handles(UNSITED, &cublas);
}

void starpu_cublasLt_init(void) {
    make_handles(UNSITED, &cublas_lt);
}

void starpu_cusolver_init(void) {
    make_handles(UNSITED, &cusolver);
}

struct cublasContext *starpu_cublas_get_local_handle(void) {
    return local_handle(&cublas);
}

struct cublasLtContext *starpu_cublasLt_get_local_handle(void) {
    return local_handle(&cublas_lt);
}

struct cusolverDnContext *starpu_cusolverDn_get_local_handle(void) {
    return local_handle(&cusolver);
}

void starpu_cublas_set_stream(void) {
    typedef int setter(struct CUstream_st *);
    static setter *_Atomic set_stream;
    struct CUstream_st *stream = starpu_cuda_get_local_stream();
    if (stream && !set_stream)
        set_stream = (setter *)function_of(&cublas, "cublasSetKernelStream");
    if (stream)
        starpu_cublas_report_error(__func__, __FILE__, __LINE__, set_stream(stream));
}

/* Tasks may still be using the handles, so they last until starpu_shutdown. */

void starpu_cublas_shutdown(void) {
}

void starpu_cublasLt_shutdown(void) {
}

void starpu_cusolver_shutdown(void) {
}
