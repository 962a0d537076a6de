/* Rigel: a task runtime for CPU cores and CUDA GPUs.
 *
 * A program registers handles (data), describes codelets (an operation, with a body for each kind
 * of worker) and submits tasks. The result is that of running the tasks in submission order.
 *
 * Conventions
 * - A call that can fail returns a status, and rigel_error_message() then gives the cause. Any such
 *   call may be refused with RIGEL_EINVAL, RIGEL_ESTATE or RIGEL_ENOMEM, and its comment names the
 *   other failures. "A task's failure" is RIGEL_ETASK or a status after it, or what kept the task
 *   from running, such as RIGEL_ENOMEM or RIGEL_ENOWORKER.
 * - Each comment ends with where the call may be made. "Anywhere": any thread, task body or
 *   callback. "Program threads": the call can block, so a body or a callback gets RIGEL_ESTATE.
 *   Unless it says otherwise, a call needs rigel_init first. None is safe in a signal handler.
 *   After a fork, every call fails in the child, which may still exec.
 * - What a call makes or acts on is its first argument, and what it reports is its last.
 * - Call the macros. A macro `f` adds the caller's file and line and the sizes of structs. It calls
 *   the plain function `f_at`, or `f_sized` if that takes no line. Those are for other languages;
 *   their file string may be NULL, and must last until shutdown, or until its library is unloaded.
 * - In every struct that the program fills, zero means the default. That includes `size`, which the
 *   macros supply. Later releases add fields only at the end of structs that have a `size`, and of
 *   rigel_call; so a program keeps working with them, without being compiled again.
 */
#ifndef RIGEL_H
#define RIGEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define RIGEL_VERSION_MAJOR 0
#define RIGEL_VERSION_MINOR 1
#define RIGEL_VERSION_PATCH 0

/* For the macros that take designators. In C++, -Wextra reports every field that those leave out,
 * and here that is the point. */
/* clang-format off */
#ifdef __cplusplus
#define RIGEL_ADDRESS(type, ...) &static_cast<const type &>(type{__VA_ARGS__})
#define RIGEL_DESIGNATED(...) __extension__({                          \
    _Pragma("GCC diagnostic push")                                     \
    _Pragma("GCC diagnostic ignored \"-Wmissing-field-initializers\"") \
    rigel_status rigel_result = __VA_ARGS__;                           \
    _Pragma("GCC diagnostic pop")                                      \
    rigel_result; })
#else
#define RIGEL_ADDRESS(type, ...) &(type){__VA_ARGS__}
#define RIGEL_DESIGNATED(...) __VA_ARGS__
#endif
/* clang-format on */

#ifdef __GNUC__
#define RIGEL_ROOM_AT(pointer) __builtin_object_size(pointer, 0)
#else
#define RIGEL_ROOM_AT(pointer) SIZE_MAX
#endif

#ifdef __cplusplus
extern "C++" {
#include <type_traits>

template <typename Type> constexpr size_t rigel_plain_size() {
    static_assert(std::is_trivially_destructible<typename std::remove_reference<Type>::type>::value,
                  "an argument is copied as bytes, so it cannot own memory as a vector or a string "
                  "does; pass a pointer, or register it as data");
    return sizeof(Type);
}
}

extern "C" {
#endif

/* ---- Errors ---------------------------------------------------------------------------------- */

typedef enum rigel_status {
    RIGEL_OK = 0,
    RIGEL_EINVAL,    /* a bad argument or setting; nothing changed */
    RIGEL_ESTATE,    /* not allowed here or now: before init, in a task, after fork */
    RIGEL_ENOMEM,    /* out of host or device memory */
    RIGEL_ESYSTEM,   /* the operating system refused something */
    RIGEL_EBUSY,     /* a "try" would have to wait, or a task has already started */
    RIGEL_ENOWORKER, /* no worker can run the codelet */
    RIGEL_EDEADLOCK, /* the call could never return; it had no effect */
    RIGEL_ETASK,     /* a body failed */
    RIGEL_ELAUNCH,   /* CUDA refused a body's launch */
    RIGEL_EDEVICE,   /* a device faulted and is lost */
    RIGEL_ETIMEOUT,  /* a task ran past its limit */
    RIGEL_ECANCELED, /* a task was cancelled */
    RIGEL_ECHECK     /* RIGEL_CHECK caught a mistake */
} rigel_status;

/* The cause of this thread's last failed call, valid until its next one. If a failed call's
 * message is never read, the first such message is printed at shutdown or exit. Never NULL.
 * Anywhere, also without init. */
const char *rigel_error_message(void);

/* The name of the constant, such as "RIGEL_EINVAL". Anywhere, also without init. */
const char *rigel_status_name(rigel_status status);

/* Fails the body's task in its own words: `return rigel_fail("negative pivot");`. Copies the text
 * and returns non-zero. Outside a body it only sets rigel_error_message().
 * Anywhere, also without init. */
int rigel_fail(const char *message);

/* The library's version, such as "0.1.0". Anywhere, also without init. */
const char *rigel_version(void);

/* ---- Start and stop -------------------------------------------------------------------------- */

/* A count of zero, where a plain 0 would mean the default. */
#define RIGEL_NONE (-1)

/* Each field stands for the environment variable beside it, which wins. See docs/settings.md. */
typedef struct rigel_config {
    size_t size;
    int cpu_workers;          /* RIGEL_NCPU; RIGEL_NONE for none */
    int cuda_count;           /* RIGEL_NCUDA; RIGEL_NONE for none */
    const char *cuda_devices; /* RIGEL_CUDA_DEVICES */
    int cuda_streams;         /* RIGEL_CUDA_STREAMS */
    size_t cuda_memory;       /* RIGEL_CUDA_MEMORY, in bytes */
    const char *sim;          /* RIGEL_SIM */
    const char *bind;         /* RIGEL_BIND */
    const char *log;          /* RIGEL_LOG */
    bool stats;               /* RIGEL_STATS */
    int window;               /* RIGEL_WINDOW */
    double stall_time;        /* RIGEL_STALL_TIME, in seconds; RIGEL_NONE for no reports */
    double task_timeout;      /* RIGEL_TASK_TIMEOUT, in seconds */
    int dump_signal;          /* RIGEL_DUMP_SIGNAL */
    const char *check;        /* RIGEL_CHECK */
    const char *sched;        /* RIGEL_SCHED */
    const char *trace;        /* RIGEL_TRACE, a file name */
    const char *graph;        /* RIGEL_GRAPH, a file name */
    size_t host_memory;       /* RIGEL_HOST_MEMORY, in bytes */
    const char *spill_dir;    /* RIGEL_SPILL_DIR, a folder */
    const char *save_task;    /* RIGEL_SAVE_TASK */
    const char *run_task;     /* RIGEL_RUN_TASK, a file name */
} rigel_config;

/* rigel_init(config) starts the workers; `config` may be NULL. Calls nest, so that two libraries
 * share one runtime: the first config holds, and a later one that differs gets a warning.
 *
 * Until shutdown, Rigel handles those of SIGSEGV, SIGBUS, SIGFPE, SIGILL and SIGABRT for which the
 * program has no handler: it names the task that crashed, and lets the signal take its course. The
 * program must not call cudaDeviceReset meanwhile. It may capture CUDA streams of its own, but not
 * across this call or rigel_shutdown.
 *
 * When a plug-in is unloaded, dlclose first waits for its tasks, merges its reductions and destroys
 * its values of rigel_get_local. Its tasks that wait for a hold or an event fail without their
 * callbacks, and its recordings and reductions can no longer be used.
 *
 * RIGEL_ESYSTEM or RIGEL_EDEVICE if a thread, a file or a GPU that was asked for by number cannot
 * be had; RIGEL_ENOWORKER if there would be no worker; RIGEL_ETIMEOUT while a task of the last run
 * is still past its limit. Program threads. */
rigel_status rigel_init_at(const rigel_config *config, size_t config_size, const char *file,
                           int line);
#define rigel_init(...) rigel_init_at(__VA_ARGS__, sizeof(rigel_config), __FILE__, __LINE__)

/* Undoes one rigel_init: waits for the caller's tasks, looks at every registered handle to bring
 * its data home, and returns the first failure that no call has returned. The last shutdown waits
 * for all tasks, prints those failures, and stops. Rigel tells callers apart by thread and source
 * file. Where those leave doubt, a wait covers more tasks, and each caller is told of a failure.
 *
 * It also works in an exit handler or a global destructor, even after CUDA has shut down; tasks
 * submitted by then run on CPUs. To allow that, an exit with status 0 waits for pending tasks if
 * there is a GPU. It then saves in host memory what only the GPU holds: all data that has a buffer
 * of the program's, and up to 1 GiB of the rest.
 *
 * Nothing is undone after RIGEL_EDEADLOCK, or if the last shutdown had no memory to gather pieces.
 * During the last, other threads may be in calls that block, release or signal, but in no other.
 * Program threads. */
rigel_status rigel_shutdown_at(const char *file, int line);
#define rigel_shutdown() rigel_shutdown_at(__FILE__, __LINE__)

/* ---- Data ------------------------------------------------------------------------------------ */

/* A value that names registered data. Using it after unregister is an error, not a crash. */
typedef struct rigel_handle {
    uint32_t index, generation;
} rigel_handle;

typedef enum rigel_mode {
    RIGEL_READ = 1,
    RIGEL_WRITE = 2, /* every element is written, and the old contents are not fetched */
    RIGEL_READ_WRITE = 3,
    /* These three are for tasks alone. */
    RIGEL_SCRATCH_SPACE = 4,   /* the worker's own buffer of the handle's shape, with no contents */
    RIGEL_REDUCTION = 8,       /* a partial result to add into, merged before any other access */
    RIGEL_COMMUTING_WRITE = 16 /* read and write, one task at a time, in any order */
} rigel_mode;

/* Where one copy of the data lies. Element (x, y, z) is number x + y * ldy + z * ldz from `ptr`.
 * Copies that Rigel allocates are dense, so take the strides from here. In one that the program
 * fills, a stride of 0 is dense, but a length of 0 is empty unless the call says otherwise. */
typedef struct rigel_buffer {
    void *ptr;
    size_t nx, ny, nz;
    size_t ldy, ldz;
    size_t element_size;
} rigel_buffer;

/* Registers data, through one of the four macros below. Elements are adjacent along x, so `nx` is
 * the length of a row in C and of a column in BLAS. Lengths and strides count elements, and a
 * stride of 0 is dense. `name` is copied, for messages, and may be NULL. With a `ptr`, CPU bodies
 * work in that memory: keep it alive until unregister or shutdown, and touch it only under
 * rigel_acquire. With NULL, Rigel allocates on first use, which must be a write or a reduction.
 * That memory counts against RIGEL_HOST_MEMORY, and can go to RIGEL_SPILL_DIR.
 *
 * Handles may share memory. Their accesses are then ordered as if they had one handle, and the data
 * passes between them through the program's buffer. Overlap goes by bytes, also for pieces, so
 * tiles that only interleave are independent and cost nothing.
 * - While rigel_acquire holds one such handle, tasks on another still run, and each brings its
 *   output home before it ends: wait for them before touching the shared part. They do wait for a
 *   hold from rigel_acquire_async.
 * - A task that writes memory which two of its operands share runs on a CPU. It is refused if it
 *   cannot, or if it writes there through one operand and reduces into the other.
 * - A handle that is used after a failed write to any of its bytes is poisoned too, until it is
 *   written whole. That ends once the handle that failed is unregistered.
 *
 * Anywhere. */
rigel_status rigel_register_at(rigel_handle *handle, const char *name, void *ptr, size_t nx,
                               size_t ny, size_t nz, size_t ldy, size_t ldz, size_t element_size,
                               const char *file, int line);
#define rigel_register_block(handle, name, ptr, nx, ny, nz, ldy, ldz, element_size) \
    rigel_register_at(handle, name, ptr, nx, ny, nz, ldy, ldz, element_size, __FILE__, __LINE__)
#define rigel_register_matrix(handle, name, ptr, nx, ny, ld, element_size) \
    rigel_register_block(handle, name, ptr, nx, ny, 1, ld, 0, element_size)
#define rigel_register_vector(handle, name, ptr, count, element_size) \
    rigel_register_block(handle, name, ptr, count, 1, 1, 0, 0, element_size)
#define rigel_register_variable(handle, name, ptr, size) \
    rigel_register_vector(handle, name, ptr, 1, size)

/* Registers memory on a device, given by Rigel's index; an `ny` or `nz` of 0 is 1. The work that
 * fills the memory must have finished, or be queued on this thread's default stream. The memory
 * gets the last value at unregister, and does not count against RIGEL_CUDA_MEMORY. RIGEL_EDEVICE if
 * the device is lost. Anywhere. */
rigel_status rigel_register_on_device_at(rigel_handle *handle, const char *name, int device,
                                         const rigel_buffer *buffer, const char *file, int line);
#define rigel_register_on_device(handle, name, device, ...) \
    rigel_register_on_device_at(handle, name, device, __VA_ARGS__, __FILE__, __LINE__)

/* rigel_register_file(&a, "A", "a.bin", 0, RIGEL_READ_WRITE,
 *                     &(rigel_buffer){.nx = n, .ny = n, .element_size = sizeof(double)})
 *
 * Registers the bytes of a file from `offset` on, as an array without gaps; an `ny` or `nz` of 0 is
 * 1. Rigel reads what tasks and holds use, and writes it back when it needs the room, so with
 * rigel_partition the array may be far larger than memory. With RIGEL_READ it cannot be written.
 * With RIGEL_WRITE the file is created or extended, and the handle has no contents at first.
 *
 * The last value is safely in the file once unregister or shutdown has succeeded. An exit with no
 * task pending writes it too. Until then the range holds a mixture of old and new, and nothing else
 * may change it. Two handles may overlap in a file only if both are RIGEL_READ.
 *
 * RIGEL_ESYSTEM if the file cannot be opened, and RIGEL_EINVAL if it is too short to be read.
 * Anywhere. */
rigel_status rigel_register_file_at(rigel_handle *handle, const char *name, const char *path,
                                    uint64_t offset, rigel_mode mode, const rigel_buffer *shape,
                                    const char *file, int line);
#define rigel_register_file(handle, name, path, offset, mode, ...) \
    rigel_register_file_at(handle, name, path, offset, mode, __VA_ARGS__, __FILE__, __LINE__)

typedef enum rigel_type {
    RIGEL_UNTYPED = 0,
    RIGEL_FLOAT,
    RIGEL_DOUBLE,
    RIGEL_INT32,
    RIGEL_INT64,
    RIGEL_BYTE /* unsigned */
} rigel_type;

typedef struct rigel_array {
    size_t offset;   /* of its pointer in the descriptor */
    size_t capacity; /* bytes */
} rigel_array;

/* A layout of the program's own: a descriptor struct with plain fields and pointers to arrays, such
 * as a sparse matrix or a list of particles. Each copy of the data has its own descriptor, in host
 * memory, and that is what a body's `ptr` points to. A writer may change the plain fields. */
typedef struct rigel_layout {
    size_t size;
    size_t descriptor_size;
    const rigel_array *arrays;
    size_t array_count; /* at most 1,024 */
    /* The bytes of an array that are in use, and so are copied; NULL for all. It gets the host's
     * descriptor. Rigel copies the first array before it asks about the others, so a kernel can
     * keep their count there. */
    size_t (*used)(const void *descriptor, size_t array);
    const rigel_type *types; /* of each array, for the `nan` and `cross` checks; may be NULL */
} rigel_layout;

/* Registers such data; the layout is copied. If the descriptor's pointers are all NULL, Rigel
 * copies it and allocates the arrays, and the first use must be a write. Such data cannot be
 * partitioned, reduced into or used as scratch space. Anywhere. */
rigel_status rigel_register_custom_at(rigel_handle *handle, const char *name, void *descriptor,
                                      const rigel_layout *layout, size_t layout_size,
                                      const char *file, int line);
#define rigel_register_custom(handle, name, descriptor, ...)                              \
    rigel_register_custom_at(handle, name, descriptor, __VA_ARGS__, sizeof(rigel_layout), \
                             __FILE__, __LINE__)

/* How to cut data along x, y and z. */
typedef struct rigel_grid {
    size_t size;
    size_t parts[3]; /* 0 is 1 */
    /* Of each part. By default they are even, and the first ones take the remainder. */
    const size_t *lengths[3];
} rigel_grid;

/* rigel_partition(matrix, pieces, &(rigel_grid){.parts = {4, 4}})
 *
 * Fills `pieces`, x fastest, with handles for the cells of the grid; `room` is the bytes there, or
 * SIZE_MAX if unknown. Tasks and holds may then use the whole or the pieces in any order; Rigel
 * switches between them. A handle can have several such views, each of up to 2^20 pieces, and a
 * piece can be cut again, to a depth of 32. The pieces end with the whole, and have its type and
 * tolerance but not its reduction.
 *
 * Accesses conflict only where their cells overlap, and one task cannot write cells that it also
 * has through another handle. Contents and poison go by cells too: a handle can be read once all
 * its cells have contents, and a reduction into it needs all of them filled, or none.
 *
 * A switch happens where the data is. On a device, a piece without gaps that starts at a multiple
 * of 256 bytes in its whole's memory is that memory; others are copied within the device.
 *
 * Does not wait. Anywhere. */
rigel_status rigel_partition_at(rigel_handle whole, rigel_handle *pieces, size_t room,
                                const rigel_grid *grid, size_t grid_size, const char *file,
                                int line);
#define rigel_partition(whole, pieces, ...)                                                   \
    rigel_partition_at(whole, pieces, RIGEL_ROOM_AT(pieces), __VA_ARGS__, sizeof(rigel_grid), \
                       __FILE__, __LINE__)

/* Makes a handle for the piece together with a border: `x`, `y` and `z` more cells on both sides
 * along each axis, corners included, as far as the piece's whole reaches. It can only be read. A
 * body gets it as one array, and only the cells that a memory lacks travel there.
 *
 * On a device, the halo and its piece are then aligned only as their elements are. The halo ends
 * with the piece, or by rigel_unpartition. Anywhere. */
rigel_status rigel_halo_at(rigel_handle *halo, rigel_handle piece, size_t x, size_t y, size_t z,
                           const char *file, int line);
#define rigel_halo(halo, piece, x, y, z) rigel_halo_at(halo, piece, x, y, z, __FILE__, __LINE__)

/* Ends the view that `piece` belongs to; the whole keeps the data. Does not wait. Anywhere. */
rigel_status rigel_unpartition_at(rigel_handle piece, const char *file, int line);
#define rigel_unpartition(piece) rigel_unpartition_at(piece, __FILE__, __LINE__)

/* Says what the elements are made of, for the `nan` and `cross` checks. An element may hold several
 * values, as a complex number does. Anywhere. */
rigel_status rigel_set_type_at(rigel_handle handle, rigel_type type, const char *file, int line);
#define rigel_set_type(handle, type) rigel_set_type_at(handle, type, __FILE__, __LINE__)

/* Lets the `cross` check accept real numbers that differ by up to `tolerance`, however small they
 * are. That suits sums whose terms cancel, such as the forces on a body at rest. Anywhere. */
rigel_status rigel_set_tolerance_at(rigel_handle handle, double tolerance, const char *file,
                                    int line);
#define rigel_set_tolerance(handle, tolerance) \
    rigel_set_tolerance_at(handle, tolerance, __FILE__, __LINE__)

typedef enum rigel_operation {
    RIGEL_SUM = 101, /* apart from the types, so that swapped arguments are refused */
    RIGEL_MIN,
    RIGEL_MAX
} rigel_operation;

/* Says, once, what RIGEL_REDUCE does to each value of the handle, and sets its type. A NaN always
 * wins. The result goes into the handle's contents, if it has any.
 *
 * Reducers take turns among K partial results, and those that share one run in order. The first is
 * the handle itself, unless that has gaps, overlaps another handle or is held by this thread. The
 * others start as the identity, and the next access merges them in order, on the CPU or GPU that
 * has them.
 *
 * For a floating-point type, the i-th reducer gets number i mod K, and K depends only on the size:
 * it is 64 up to 64 KiB and then 32, halved until they all fit 512 MiB, but at least 4. So if the
 * bodies give the same results, the reduction gives the same bits, whatever the workers and the
 * timing. Anywhere. */
rigel_status rigel_set_reduction_at(rigel_handle handle, rigel_operation operation, rigel_type type,
                                    const char *file, int line);
#define rigel_set_reduction(handle, operation, type) \
    rigel_set_reduction_at(handle, operation, type, __FILE__, __LINE__)

/* A custom reduction's functions run on Rigel's threads or the submitter's, on host memory. */
typedef void rigel_identity(const rigel_buffer *buffer, void *arg);
typedef void rigel_combine(const rigel_buffer *into, const rigel_buffer *from, void *arg);

/* rigel_set_reduction with an operation of the program's own, which must be associative and
 * commutative. Anywhere. */
rigel_status rigel_set_custom_reduction_at(rigel_handle handle, rigel_identity *identity,
                                           rigel_combine *combine, void *arg, const char *file,
                                           int line);
#define rigel_set_custom_reduction(handle, identity, combine, arg) \
    rigel_set_custom_reduction_at(handle, identity, combine, arg, __FILE__, __LINE__)

/* rigel_set_custom_reduction with codelets, so that partial results can start and merge on a GPU.
 * `start` sets its one handle to the identity, and `merge` combines its second handle into its
 * first. They get no argument. Anywhere. */
struct rigel_codelet;
rigel_status rigel_set_reduction_codelets_at(rigel_handle handle, const struct rigel_codelet *start,
                                             const struct rigel_codelet *merge, size_t codelet_size,
                                             const char *file, int line);
#define rigel_set_reduction_codelets(handle, start, merge) \
    rigel_set_reduction_codelets_at(handle, start, merge, sizeof(rigel_codelet), __FILE__, __LINE__)

/* A hint: after the writes submitted so far, copy the data to a device if it has room. It changes
 * no result and does not wait. Anywhere. */
rigel_status rigel_prefetch_at(rigel_handle handle, int device, const char *file, int line);
#define rigel_prefetch(handle, device) rigel_prefetch_at(handle, device, __FILE__, __LINE__)

/* The same hint for a copy to the host. Anywhere. */
rigel_status rigel_write_back_at(rigel_handle handle, const char *file, int line);
#define rigel_write_back(handle) rigel_write_back_at(handle, __FILE__, __LINE__)

/* Waits for the handle's tasks, leaves the last value in the program's buffer and ends the handle.
 * If a task's failure poisoned the data, returns that and still ends it. The handle stays after
 * RIGEL_EDEADLOCK, and while a timed-out task may still touch it.
 *
 * Once this call or rigel_wait_all returns, device memory that data no longer needs is free for
 * cudaMalloc, except for a reserve of 64 MiB. What a loop keeps asking for again is reused, and
 * other processes get it after a second without use.
 *
 * As an exception, a body may call this for data that it has registered itself, and then waits as
 * in rigel_wait_children. Program threads. */
rigel_status rigel_unregister_at(rigel_handle handle, const char *file, int line);
#define rigel_unregister(handle) rigel_unregister_at(handle, __FILE__, __LINE__)

/* The same without waiting: it is done once rigel_wait_all returns. Anywhere. */
rigel_status rigel_unregister_async_at(rigel_handle handle, const char *file, int line);
#define rigel_unregister_async(handle) rigel_unregister_async_at(handle, __FILE__, __LINE__)

/* Drops the contents after the tasks submitted so far, so that they are never copied again. The
 * next access must be a pure write, or a reduction, which then starts afresh. Does not wait.
 * Anywhere. */
rigel_status rigel_discard_at(rigel_handle handle, const char *file, int line);
#define rigel_discard(handle) rigel_discard_at(handle, __FILE__, __LINE__)

/* Page-aligned host memory, pinned while a GPU is in use so that it moves at full speed.
 * Anywhere. */
rigel_status rigel_alloc(void **ptr, size_t bytes);

/* Frees what rigel_alloc gave, as soon as no handle is registered over it. NULL is fine. Anywhere,
 * also after shutdown. */
rigel_status rigel_free(void *ptr);

/* Pins memory of the program's own, until rigel_unpin or shutdown, so that copying it takes no
 * core. Meanwhile it must not be freed or remapped, which is why Rigel never pins unasked: it moves
 * other memory through pinned buffers, on up to ten threads. Without a GPU this call does nothing.
 * RIGEL_ESYSTEM if the driver refuses. Anywhere. */
rigel_status rigel_pin(void *ptr, size_t bytes);
/* Undoes that, which may wait for running kernels. NULL is fine. Anywhere, also after shutdown. */
rigel_status rigel_unpin(void *ptr);

/* ---- Codelets -------------------------------------------------------------------------------- */

struct CUstream_st; /* what a cudaStream_t points to */

/* What a body receives. It is valid until the body returns. */
typedef struct rigel_call {
    const rigel_buffer *data; /* one for each access, in the task's order */
    size_t count;
    const void *arg; /* the task's copy of its argument, in host memory */
    size_t arg_size;
    struct CUstream_st *stream; /* a CUDA body launches here, and need not wait */
    /* No two bodies run on one worker at a time, though others do while one waits for its children.
     * -1 if the codelet `blocks`. */
    int worker;
    int device; /* -1 on a CPU */
    /* Zero at first. Anything else by the end of the task fails it. It is pinned, so a kernel or a
     * copy on the stream can write it. NULL while a CUDA graph is being captured. */
    int *late_status;
    void *context; /* the codelet's */
    int cores;     /* how many threads the body may keep busy: 1, or what its codelet asked for */
} rigel_call;

/* Something of which each worker has its own, such as a library's handle. */
typedef struct rigel_local {
    size_t size;
    const char *name;                                    /* the key */
    int (*create)(const rigel_call *call, void **value); /* returns as a body does */
    void (*destroy)(void *value); /* at shutdown, or as its library is unloaded; may be NULL */
} rigel_local;

/* This worker's value, created on first use. Returns 0, or what the body should return. Task
 * bodies. */
int rigel_get_local_sized(const rigel_call *call, const rigel_local *local, size_t size,
                          void **value);
#define rigel_get_local(call, ...) rigel_get_local_macro(sizeof(rigel_local), call, __VA_ARGS__)

static inline int rigel_get_local_macro(size_t size, const rigel_call *call,
                                        const rigel_local *local, void **value) {
    /* The size goes first, since the commas of a compound literal make several macro arguments. */
    return rigel_get_local_sized(call, local, size, value);
}

/* Returns 0, or anything else to fail the task and poison what it writes. Calling pthread_exit
 * fails it too.
 *
 * A body or a callback has the floating-point rounding, flushing and traps of the thread that
 * submitted its task, and a change that it makes ends with it. It has the signal mask of the
 * program's threads, and so do the processes that it starts; Rigel's idle threads take none of the
 * program's signals. A body's stack is at least as large as `ulimit -s` makes the main thread's, or
 * 1 GiB if that is unlimited; under `ulimit -v` it is at most 64 MiB. */
typedef int rigel_body(const rigel_call *call);

/* A CUDA body with its kernels, made by a macro in rigel/cuda.h. */
typedef struct rigel_cuda_body rigel_cuda_body;

typedef struct rigel_device_info rigel_device_info;

/* Submit copies what it needs, so a codelet may live on the stack. Each distinct codelet takes some
 * memory until shutdown; those that differ only in `context` count as at most 65. */
typedef struct rigel_codelet {
    size_t size;
    const char *name;
    rigel_body *cpu;
    const rigel_cuda_body *cuda;
    /* For needs that the kernels do not show: the least compute capability (80 for 8.0), and a
     * predicate whose answer for each device is remembered. */
    int min_capability;
    bool (*accepts)(const rigel_device_info *device);
    /* Call the CUDA body only when its inputs are complete, not merely ahead of it in the stream.
     * It may then use streams of its own, if it waits for them before it returns. */
    bool settled;
    /* The CUDA body only queues work on its stream, and what it queues depends on nothing but its
     * buffers and its argument. A replay may then run it from a CUDA graph without calling it.
     * So it passes `arg` to kernels by value, never queues a copy from it, and has no
     * `late_status`. Tasks of a graph that do not depend on each other may run at once, unless one
     * lists no kernels or uses rigel_get_local. */
    bool capturable;
    /* In seconds; overrides RIGEL_TASK_TIMEOUT; RIGEL_NONE for no limit. A task that passes it
     * fails, but cannot be stopped. A GPU is then lost, as after a fault. A CPU worker is out of
     * service until the body returns, and queued tasks fail if no worker is left. Until then, the
     * task's handles cannot be written or unregistered. */
    double timeout;
    /* Handed to the bodies, so that one function can serve many operations. The first 64 contexts
     * each have their own timings, and all later ones share theirs. */
    void *context;
    /* What the bodies expect. Unless it is 0, submit refuses a task with another number of
     * handles, or another size of argument. */
    size_t data_count;
    size_t arg_size;
    /* For a CPU body that calls threaded BLAS or OpenMP. So many neighbouring workers stop while it
     * runs, or all if there are fewer; rigel_call.cores has the number, and OpenMP takes it as its
     * default. The body's threads share the cores that RIGEL_BIND gave those workers. */
    int cores;
    /* The CPU body mostly waits, for files or the network. It gets a thread that is no worker's, so
     * it has no scratch space and no rigel_get_local. Up to 128 such bodies run at once. */
    bool blocks;
    /* What the bodies submit is not their child: it follows all that was submitted before it. */
    bool no_children;
    /* The CUDA body uses something that a GPU has only once, such as a __constant__ variable or a
     * cuFFT plan. The tasks of all such codelets share the GPU's first stream, and so never overlap
     * each other, unless `on` names another worker. */
    bool one_stream;
    /* For front ends whose arguments point to more of the task's own memory: see rigel/ext.h. */
    const struct rigel_packing *packing;
} rigel_codelet;

/* ---- Tasks ----------------------------------------------------------------------------------- */

typedef struct rigel_access {
    rigel_handle handle;
    rigel_mode mode;
} rigel_access;

typedef struct rigel_value {
    const void *ptr;
    size_t size;
} rigel_value;

/* clang-format off */
#define RIGEL_R(handle) {handle, RIGEL_READ}
#define RIGEL_W(handle) {handle, RIGEL_WRITE}
#define RIGEL_RW(handle) {handle, RIGEL_READ_WRITE}
#define RIGEL_SCRATCH(handle) {handle, RIGEL_SCRATCH_SPACE}
#define RIGEL_REDUCE(handle) {handle, RIGEL_REDUCTION}
#define RIGEL_COMMUTE(handle) {handle, RIGEL_COMMUTING_WRITE}
#ifdef __cplusplus
#define RIGEL_VALUE(variable) {&(variable), rigel_plain_size<decltype(variable)>()}
#else
#define RIGEL_VALUE(variable) {&(variable), sizeof(variable)}
#endif
/* clang-format on */

/* A value that names the end of a task, or a signal from the program. It needs no freeing, though
 * one that has failed takes some memory until shutdown. A zeroed event counts as complete. */
typedef struct rigel_event {
    uint64_t serial, slot;
} rigel_event;

/* Runs on one of Rigel's threads when a task has ended, failed or been skipped. On failure,
 * rigel_error_message() has the cause. The task's successors may already be running. */
typedef void rigel_callback(void *arg, rigel_status status);

/* A value that names a group of tasks: see rigel_scope_create. A zeroed one is no scope. */
typedef struct rigel_scope {
    uint32_t index, generation;
} rigel_scope;

/* Values of rigel_task.on. */
#define RIGEL_ON_CPU 1
#define RIGEL_ON_GPU 2
#define RIGEL_ON_DEVICE(index) (4 * (index) + 3)
#define RIGEL_ON_WORKER(index) (4 * (index) + 4)

#define RIGEL_INLINE_DATA 8
#define RIGEL_MAX_ARG_SIZE 65536

/* C++ wants designators in this order. */
typedef struct rigel_task {
    uint32_t size;
    uint32_t codelet_size; /* for a codelet whose own `size` is zero */
    const rigel_codelet *codelet;
    rigel_access data[RIGEL_INLINE_DATA + 1]; /* the last stays empty, to catch too long a list */
    const rigel_access *more_data;            /* further accesses, placed after `data` */
    size_t more_count;
    rigel_value arg;          /* copied at submit */
    int priority;             /* a higher one runs first, and has its data copied first */
    int on;                   /* RIGEL_ON_*; by default, wherever suits */
    const rigel_event *after; /* start after these; be skipped if one fails */
    size_t after_count;       /* rigel_submit refuses `after` without it */
    rigel_event signals;      /* from rigel_event_create: the task's end signals it */
    rigel_event *done;        /* receives the event of this task's end, callback included */
    rigel_callback *callback;
    void *callback_arg;
    rigel_scope scope; /* by default, that of the task whose body or callback submits it */
} rigel_task;

/* rigel_submit(&codelet, .data = {RIGEL_R(a), RIGEL_RW(b)}, .arg = RIGEL_VALUE(x), ...)
 *
 * Submits a task, which may have up to 2^24 handles and as many events. A handle listed twice gets
 * the sum of its modes. A program thread pauses here while the submission window is full and tasks
 * are running. RIGEL_ENOWORKER if no worker may run it, RIGEL_EDEADLOCK if it would wait for the
 * event that it signals, and RIGEL_ESYSTEM if a new codelet needs a thread that cannot start. The
 * task's own failure comes from a later wait, acquire or unregister. For a task that a body
 * submits, see rigel_wait_children. Anywhere. */
rigel_status rigel_submit_at(const rigel_task *task, const char *file, int line);
#define rigel_submit(...) \
    RIGEL_DESIGNATED(rigel_submit_at(RIGEL_TASK(__VA_ARGS__), __FILE__, __LINE__))

/* A count that is left out and one that happens to be 0 differ only in the text of the call. */
#define RIGEL_TASK(...) \
    rigel_task_as_written(RIGEL_ADDRESS(rigel_task, RIGEL_TASK_FIELDS(__VA_ARGS__)), #__VA_ARGS__)
#define RIGEL_UNCOUNTED SIZE_MAX

static inline const rigel_task *rigel_task_as_written(const rigel_task *task, const char *text) {
    rigel_task *temporary = (rigel_task *)(uintptr_t)task;
    if (task->after && !task->after_count && strstr(text, "after_count"))
        temporary->after = NULL;
    else if (task->after && !task->after_count)
        temporary->after_count = RIGEL_UNCOUNTED;
    return task;
}

/* To fill a task step by step: `rigel_task task = {RIGEL_TASK_FIELDS(&codelet)};` */
#define RIGEL_TASK_FIELDS(...) \
    .size = sizeof(rigel_task), .codelet_size = sizeof(rigel_codelet), .codelet = __VA_ARGS__

/* Waits until no thread has a task or callback pending. Returns the first failure of a task outside
 * scopes since the last such wait, or RIGEL_EDEADLOCK. It merges reductions, but what is on a
 * device stays there: read data through rigel_acquire. Program threads. */
rigel_status rigel_wait_all_at(const char *file, int line);
#define rigel_wait_all() rigel_wait_all_at(__FILE__, __LINE__)

/* Cancels the task that yielded `done`, or returns RIGEL_EBUSY if it has started. The task keeps
 * its place in the order, and then fails with RIGEL_ECANCELED instead of running. Anywhere. */
rigel_status rigel_cancel_at(rigel_event done, const char *file, int line);
#define rigel_cancel(done) rigel_cancel_at(done, __FILE__, __LINE__)

/* Cancels every task that has not started. Anywhere. */
rigel_status rigel_cancel_all_at(const char *file, int line);
#define rigel_cancel_all() rigel_cancel_all_at(__FILE__, __LINE__)

/* ---- Tasks inside tasks ---------------------------------------------------------------------- */

/* A task that a CPU body submits is its child if all its data is the body's: what the body's task
 * lists, a piece of that, or data that the body has registered. One without data is a child too.
 * Children take their parent's place in the order, as calls do in sequential code, and are ordered
 * among themselves as usual. The parent ends when they have, and fails if one does. Its discards,
 * hints, unpartitions and unregisters of such data keep their place among the children. A body that
 * needs its handles gets them in its argument; the pieces of pieces go at most 32 deep.
 *
 * A submit that asks for more than the parent has is refused, and fails the parent: one that writes
 * what the parent reads, that mixes the parent's data with other data, or that has data of an
 * ancestor which the parent does not list. So is one of a GPU body on its own data, and one beyond
 * 100,000 generations or 256 MiB of waiting bodies' stacks. A task that has only other data is no
 * child, and follows all that was submitted before it.
 *
 * This call waits for the children submitted so far, and brings their results into the body's
 * buffers, which the body must leave alone until then. Meanwhile its worker runs descendants; so
 * does a submit once some thousands of children are pending. Returns the first failure of a child,
 * or RIGEL_ESTATE if the body has submitted a task that is no child. Task bodies. */
rigel_status rigel_wait_children_at(const char *file, int line);
#define rigel_wait_children() rigel_wait_children_at(__FILE__, __LINE__)

/* ---- Scopes: a library's own tasks ----------------------------------------------------------- */

/* Makes a scope, for rigel_task.scope. Its tasks can be awaited and cancelled apart from all
 * others, and only its own waits return their failures. Data still orders them with other tasks.
 * A child fails its parent whatever its scope, and a body waits for it with rigel_wait_children.
 *
 * `name` is copied and may be NULL. Unless `workers` is NULL, the tasks run only on those `count`
 * workers; any stream of a device stands for the device. A run can have 64 different such sets.
 * Anywhere. */
rigel_status rigel_scope_create_at(rigel_scope *scope, const char *name, const int *workers,
                                   size_t count, const char *file, int line);
#define rigel_scope_create(scope, name, ...) \
    rigel_scope_create_at(scope, name, __VA_ARGS__, __FILE__, __LINE__)

/* Waits until the scope has no task or callback pending, for at most so many seconds in the second
 * form. Returns its first failure since the last such wait, RIGEL_EDEADLOCK, or RIGEL_EBUSY if the
 * time is up. Program threads. */
rigel_status rigel_scope_wait_for_at(rigel_scope scope, double seconds, const char *file, int line);
#define rigel_scope_wait(scope) rigel_scope_wait_for(scope, RIGEL_NO_LIMIT)
#define rigel_scope_wait_for(scope, seconds) \
    rigel_scope_wait_for_at(scope, seconds, __FILE__, __LINE__)
#define RIGEL_NO_LIMIT 1e9 /* seconds; so is any longer time */

/* Cancels the scope's tasks that have not started, and the children that its running tasks have yet
 * to submit. The scope can be used again afterwards. Anywhere. */
rigel_status rigel_scope_cancel_at(rigel_scope scope, const char *file, int line);
#define rigel_scope_cancel(scope) rigel_scope_cancel_at(scope, __FILE__, __LINE__)

/* Frees a scope; its pending tasks go on. Shutdown frees the scopes that are left, and prints the
 * failures that no call has returned. Anywhere. */
rigel_status rigel_scope_free_at(rigel_scope scope, const char *file, int line);
#define rigel_scope_free(scope) rigel_scope_free_at(scope, __FILE__, __LINE__)

/* ---- Record and replay ----------------------------------------------------------------------- */

typedef struct rigel_recording {
    uint64_t id;
} rigel_recording;

/* From here to rigel_record_end, this thread's submits and discards are kept and not run. They may
 * not use events, and the thread may not wait, acquire, unpartition or unregister. Its hints are
 * dropped. A recording that is never ended counts as a failure. Program threads. */
rigel_status rigel_record_begin_at(const char *file, int line);
#define rigel_record_begin() rigel_record_begin_at(__FILE__, __LINE__)

/* Ends the recording. It fails, and keeps nothing, if one of those calls was refused. The thread
 * that began it. */
rigel_status rigel_record_end_at(rigel_recording *recording, const char *file, int line);
#define rigel_record_end(recording) rigel_record_end_at(recording, __FILE__, __LINE__)

/* Changes the argument of the recording's `task`th task, from 0, for later replays. The size stays.
 * One thread at a time may use a recording, in these three calls. Anywhere. */
rigel_status rigel_set_argument_at(rigel_recording recording, size_t task, const void *value,
                                   size_t size, const char *file, int line);
#define rigel_set_argument(recording, task, variable) \
    rigel_set_argument_at(recording, task, &(variable), sizeof(variable), __FILE__, __LINE__)

/* Submits what was recorded. It fails as a submit does, and the calls before the one that failed
 * may then be submitted.
 *
 * Consecutive tasks become one CUDA graph, which succeeds or fails as a whole, if their codelets
 * are `capturable` and exactly one GPU may run them; with several GPUs, give them an `on`. The
 * first replay is a trial that launches each kernel, and a body that is found to use the default
 * stream is always called. Rigel captures the graph again when an argument has changed or a buffer
 * has moved. Unless all their launches are described (rigel/cuda.h), graphs need at least a driver
 * for CUDA 13.0 and a Rigel built with toolkit 12.4: only then can Rigel capture without making the
 * program's cudaDeviceSynchronize fail. Otherwise it launches each kernel.
 *
 * All other tasks are submitted as usual. That includes those with a callback, a time limit, a
 * custom layout, `one_stream`, or a mode other than RIGEL_R, RIGEL_W and RIGEL_RW, and every task
 * under RIGEL_CHECK. Anywhere. */
rigel_status rigel_replay_at(rigel_recording recording, const char *file, int line);
#define rigel_replay(recording) rigel_replay_at(recording, __FILE__, __LINE__)

/* Frees a recording; its pending replays go on. Shutdown frees the recordings that are left.
 * Anywhere. */
rigel_status rigel_recording_free_at(rigel_recording recording, const char *file, int line);
#define rigel_recording_free(recording) rigel_recording_free_at(recording, __FILE__, __LINE__)

/* ---- Events ---------------------------------------------------------------------------------- */

/* Makes an event that the program signals, or that a later task names in `.signals`. `name` is
 * copied and may be NULL. Anywhere. */
rigel_status rigel_event_create_at(rigel_event *event, const char *name, const char *file,
                                   int line);
#define rigel_event_create(event, name) rigel_event_create_at(event, name, __FILE__, __LINE__)

/* Completes such an event, once. Any status but RIGEL_OK fails what waits for it. Anywhere. */
rigel_status rigel_event_signal_at(rigel_event event, rigel_status status, const char *file,
                                   int line);
#define rigel_event_signal(event, status) rigel_event_signal_at(event, status, __FILE__, __LINE__)

/* Waits for an event and returns its outcome, or RIGEL_EDEADLOCK. Program threads. */
rigel_status rigel_wait_at(rigel_event event, const char *file, int line);
#define rigel_wait(event) rigel_wait_at(event, __FILE__, __LINE__)

/* The same for at most so many seconds, and then RIGEL_EBUSY. Program threads. */
rigel_status rigel_wait_for_at(rigel_event event, double seconds, const char *file, int line);
#define rigel_wait_for(event, seconds) rigel_wait_for_at(event, seconds, __FILE__, __LINE__)

/* Returns the event's outcome, or RIGEL_EBUSY while it is pending. Anywhere. */
rigel_status rigel_try_wait_at(rigel_event event, const char *file, int line);
#define rigel_try_wait(event) rigel_try_wait_at(event, __FILE__, __LINE__)

/* ---- Holds: the program's own access to data ------------------------------------------------- */

/* Waits for earlier tasks, brings the data to host memory and holds it: later conflicting tasks
 * wait for the release. `buffer` may be NULL. The hold belongs to this thread. Returns the
 * task's failure that poisoned what it would read, or RIGEL_EDEADLOCK. After any error there is no
 * hold. Program threads. */
rigel_status rigel_acquire_at(rigel_handle handle, rigel_mode mode, rigel_buffer *buffer,
                              const char *file, int line);
#define rigel_acquire(handle, mode, buffer) \
    rigel_acquire_at(handle, mode, buffer, __FILE__, __LINE__)

/* The same for at most so many seconds, and then RIGEL_EBUSY. Later tasks that conflict with such
 * an attempt still wait for what it waited for. Program threads. */
rigel_status rigel_acquire_for_at(rigel_handle handle, rigel_mode mode, rigel_buffer *buffer,
                                  double seconds, const char *file, int line);
#define rigel_acquire_for(handle, mode, buffer, seconds) \
    rigel_acquire_for_at(handle, mode, buffer, seconds, __FILE__, __LINE__)

/* rigel_acquire, but RIGEL_EBUSY if a task or hold is in the way. It does wait for a copy from a
 * device. If a merge or a switch of view needs such a copy, it starts that and returns RIGEL_EBUSY.
 * Program threads. */
rigel_status rigel_try_acquire_at(rigel_handle handle, rigel_mode mode, rigel_buffer *buffer,
                                  const char *file, int line);
#define rigel_try_acquire(handle, mode, buffer) \
    rigel_try_acquire_at(handle, mode, buffer, __FILE__, __LINE__)

/* With RIGEL_OK the data is held, detached. Otherwise `buffer` is NULL and there is no hold. */
typedef void rigel_acquired(void *arg, rigel_status status, const rigel_buffer *buffer);

/* rigel_acquire without waiting: `callback` runs on one of Rigel's threads, and
 * rigel_wait_all waits for it. Anywhere. */
rigel_status rigel_acquire_async_at(rigel_handle handle, rigel_mode mode, rigel_acquired *callback,
                                    void *arg, const char *file, int line);
#define rigel_acquire_async(handle, mode, callback, arg) \
    rigel_acquire_async_at(handle, mode, callback, arg, __FILE__, __LINE__)

/* Lets any thread, task or callback release this thread's hold. Call it before handing a hold
 * over; Rigel then no longer takes a wait behind that hold for a deadlock. The holding thread. */
rigel_status rigel_detach_at(rigel_handle handle, const char *file, int line);
#define rigel_detach(handle) rigel_detach_at(handle, __FILE__, __LINE__)

/* Ends this thread's latest hold on the handle; failing that, a detached one, or one whose thread
 * has exited. Anywhere. */
rigel_status rigel_release_at(rigel_handle handle, const char *file, int line);
#define rigel_release(handle) rigel_release_at(handle, __FILE__, __LINE__)

/* ---- Looking inside -------------------------------------------------------------------------- */

typedef struct rigel_worker_info {
    size_t size;
    const char *name; /* "cpu3", "cuda0.1"; valid until shutdown */
    int device;       /* -1 for a CPU worker */
    uint64_t tasks;   /* bodies called so far */
} rigel_worker_info;

struct rigel_device_info {
    size_t size;
    const char *name;  /* "cuda0", "sim1"; valid until shutdown */
    const char *model; /* "NVIDIA H100 80GB HBM3" */
    int index;
    int cuda_ordinal; /* for cudaSetDevice; -1 if simulated */
    int capability;   /* 90 for 9.0 */
    bool lost;
    size_t memory;       /* what the device has */
    size_t memory_limit; /* what Rigel may take */
    size_t memory_used;
    uint64_t bytes_in, bytes_out; /* copied so far */
    uint64_t allocations;
    uint64_t graph_captures, graph_launches;
    uint64_t copies_in, copies_out;
};

/* The host memory that Rigel allocates for data, in bytes. */
typedef struct rigel_host_info {
    size_t size;
    size_t memory_limit; /* what Rigel may take; SIZE_MAX without a limit */
    size_t memory_used, memory_peak;
    uint64_t bytes_read, bytes_written; /* so far, in the spill file and in registered files */
} rigel_host_info;

/* The number of workers: the CPU's come first, then one for each stream of each device. 0 without
 * init. Anywhere. */
int rigel_worker_count(void);

/* The number of devices, lost ones included. 0 without init. Anywhere. */
int rigel_device_count(void);

/* Describes a worker, from 0. Anywhere. */
rigel_status rigel_get_worker_sized(int worker, rigel_worker_info *info, size_t size);
#define rigel_get_worker(worker, info) \
    rigel_get_worker_sized(worker, info, sizeof(rigel_worker_info))

/* Describes a device, from 0. Anywhere. */
rigel_status rigel_get_device_sized(int device, rigel_device_info *info, size_t size);
#define rigel_get_device(device, info) \
    rigel_get_device_sized(device, info, sizeof(rigel_device_info))

/* Describes the host. Anywhere. */
rigel_status rigel_get_host_sized(rigel_host_info *info, size_t size);
#define rigel_get_host(info) rigel_get_host_sized(info, sizeof(rigel_host_info))

/* Prints every pending task, hold, event and waiting thread to stderr. Anywhere. */
rigel_status rigel_dump(void);

#ifdef __cplusplus
}
#endif

#endif
