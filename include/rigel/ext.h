/* Hooks for tools and front ends. Programs need only rigel.h, whose conventions hold here too. */
#ifndef RIGEL_EXT_H
#define RIGEL_EXT_H

#include <rigel.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- The machine and the settings ------------------------------------------------------------ */

typedef struct rigel_machine_info {
    size_t size;
    const char *cpu_model;
    int packages, cores, threads; /* of the machine, as far as a cpuset leaves it visible */
    const char *allowed_cpus;     /* the affinity mask, such as "0-3,8" */
    int allowed_cores;
    double cpu_quota;    /* the cgroup's limit in cores; 0 without one */
    int cuda_driver;     /* the newest CUDA that the driver supports, 13000 for 13.0; or 0 */
    int cuda_build;      /* the CUDA that Rigel was built with; or 0 */
    const char *no_cuda; /* why no GPU is in use; NULL if one is */
    const char *hwloc_version;
    const char *compiler;
} rigel_machine_info;

/* Describes the machine. Its strings last until shutdown. Anywhere. */
rigel_status rigel_get_machine_sized(rigel_machine_info *info, size_t size);
#define rigel_get_machine(info) rigel_get_machine_sized(info, sizeof(rigel_machine_info))

/* Lists the settings in force in a fixed order; false past the last. `source` is "default",
 * "config" or "environment". Anywhere. */
bool rigel_get_setting(int index, const char **name, const char **value, const char **source);

/* ---- Calls and tasks ------------------------------------------------------------------------- */

/* Makes this thread's messages and deadlock reports name `call` where they would name a function of
 * Rigel's, until it is called with NULL. The string must last that long. Returns the name
 * that it replaces. Anywhere, also without init. */
const char *rigel_set_call_name(const char *call);

/* For a front end's own failed call: makes `message` this thread's, to be printed at the end if the
 * program never reads it. Returns `status`. Anywhere, also without init. */
rigel_status rigel_refuse(rigel_status status, const char *message);

/* Whether this thread is between rigel_record_begin and rigel_record_end. Anywhere. */
bool rigel_is_recording(void);

/* The CPU worker whose thread this is, or -1. Anywhere. */
int rigel_this_cpu_worker(void);

/* The tasks and other steps that rigel_wait_all would wait for now; 0 before init. Anywhere. */
size_t rigel_pending_count(void);

/* Replaces RIGEL_WINDOW from here on; 0 brings it back. Anywhere. */
rigel_status rigel_set_window(int tasks);

/* For an interpreter, which must drop its lock and run signal handlers while a call blocks. A
 * program thread calls `hook` before each nap, so about every 20 ms, with no lock of Rigel's. Calls
 * that the hook makes are refused. If it returns true, rigel_wait, rigel_wait_all, a scope's wait
 * or an acquire ends with RIGEL_EBUSY, as if its time were up, and a submit passes the full window.
 * Other calls go on waiting. The last call counts, and NULL ends it. Anywhere, also without init.
 */
void rigel_set_nap_hook(bool (*hook)(void));

/* Does what RIGEL_SPILL_DIR does, for the data that gets its memory from here on. The file may take
 * `most_bytes`. If Rigel has a folder already, that stays. Anywhere. */
rigel_status rigel_set_spill_dir(const char *folder, uint64_t most_bytes);

/* Keeps the tasks that the scope's bodies and callbacks submit out of it, unless they name it or
 * are children. Call it before the scope has tasks. Anywhere. */
rigel_status rigel_scope_stop_inheritance(rigel_scope scope);

/* The usual time of the codelet's tasks on a device, or on a CPU with RIGEL_HOST, when their
 * operands have about `bytes` in all. It is 0 if none has been timed there. Anywhere. */
rigel_status rigel_get_usual_time(const rigel_codelet *codelet, int device, size_t bytes,
                                  double *seconds);

/* Lists the `call->cores` workers that the running task has, its own first. Task bodies. */
void rigel_get_team(const rigel_call *call, int *workers);

/* Names a handle for messages, if it has no name yet. The name is copied. Anywhere. */
rigel_status rigel_set_name(rigel_handle handle, const char *name);

/* Keeps the task from ending until `event` is complete, and fails it if that fails. Its worker goes
 * on to other tasks. The last call counts. On a simulated device only a `settled` codelet holds
 * back the tasks that follow it by data. Task bodies, outside a replayed CUDA graph. */
rigel_status rigel_defer(const rigel_call *call, rigel_event event);

/* Copies one part of a task's argument at once. `what` names it in messages. */
typedef void rigel_keep(void *state, const char *what, const void *ptr, size_t size);

/* How RIGEL_SAVE_TASK saves the arguments of a codelet, where their bytes are not enough. Codelets
 * with the same bodies must have the same packing. */
typedef struct rigel_packing {
    size_t size; /* must be set */
    /* Calls `keep` for each part, and returns NULL or why the task cannot be saved. The first part
     * stands for the argument, and addresses within the parts stay valid. It is called before the
     * body, and also while the codelet's first task is submitted: then `call` has only `count`, the
     * argument and the context. Without this function, the tasks are taken for the front end's own:
     * they are never saved, and no message proposes it. */
    const char *(*pack)(const rigel_call *call, rigel_keep *keep, void *state);
    /* Under RIGEL_RUN_TASK, may replace `task->arg`, which is the first part. The task has all its
     * handles in `more_data`, and the process ends with it. `first` is as for `pack`. May be NULL.
     */
    void (*unpack)(rigel_task *task, const rigel_call *first);
} rigel_packing;

/* For a task's accesses, added to RIGEL_READ, RIGEL_WRITE or RIGEL_READ_WRITE. The data is brought
 * to the task as always, and events must supply the order that is left out. A read of data that
 * was never written fails when it runs, not at submit. On a view each counts as a write, so a task
 * cannot list both a whole and its piece this way. */
enum {
    /* Keeps its place among ordinary accesses, but not among neighbouring loose or commuting ones.
     * Two that write never run at once. */
    RIGEL_LOOSE = 32,
    /* Has no place in the order at all, so the caller must keep the handle registered and uncut
     * until the task has ended. It is only loose on a handle that has views, is a piece, or was
     * last used for a reduction or loosely. */
    RIGEL_BYPASS = 64
};

/* Waits for the earlier accesses that a write to the handle would follow, and leaves the data where
 * it is. A task's failure is left to other calls. An access check is asked as for a hint. Program
 * threads. */
rigel_status rigel_wait_for_handle_at(rigel_handle handle, const char *file, int line);
#define rigel_wait_for_handle(handle) rigel_wait_for_handle_at(handle, __FILE__, __LINE__)

/* Turns the hold that rigel_release would end into a read hold, so that readers may go. Anywhere.
 */
rigel_status rigel_weaken_at(rigel_handle handle, const char *file, int line);
#define rigel_weaken(handle) rigel_weaken_at(handle, __FILE__, __LINE__)

/* ---- Memory and copies. A `device` is Rigel's index, or RIGEL_HOST. -------------------------- */

#define RIGEL_HOST (-1)

/* Allocates device memory that Rigel neither moves nor counts against RIGEL_CUDA_MEMORY.
 * RIGEL_EDEVICE if the device is lost. Anywhere. */
rigel_status rigel_alloc_on_device(void **ptr, int device, size_t bytes);

/* Frees that at once: call it when nothing uses it, and before shutdown. NULL is fine. Anywhere. */
rigel_status rigel_free_on_device(void *ptr, int device);

/* For another allocator on the card: evicts about so many bytes of the data that no task is using,
 * waits for that, and gives the memory to the system. Rigel then leaves it alone for 0.2 s.
 * RIGEL_EDEVICE if the device is lost. Anywhere. */
rigel_status rigel_make_room(int device, size_t bytes);

/* The reverse: when a device refuses Rigel memory, Rigel calls `hook` and asks once more, before it
 * evicts. The hook may run on any thread, and may free what another allocator has cached. The last
 * call counts, and NULL ends it. Anywhere, also without init. */
void rigel_set_shortage_hook(void (*hook)(int device));

/* Copies between two buffers of one shape, and waits for that. It does not wait for any task.
 * RIGEL_EDEVICE if a device is lost. Anywhere. */
rigel_status rigel_copy(const rigel_buffer *to, int to_device, const rigel_buffer *from,
                        int from_device);

typedef struct rigel_replica_info {
    size_t size;
    rigel_buffer buffer; /* as a body would get it; `ptr` is NULL without memory there */
    bool valid;          /* it has the last write that has run */
    bool evictable;      /* no task or copy relies on it now */
} rigel_replica_info;

/* Describes the handle's copy in one memory, as of this moment. Anywhere. */
rigel_status rigel_get_replica_sized(rigel_handle handle, int device, rigel_replica_info *info,
                                     size_t size);
#define rigel_get_replica(handle, device, info) \
    rigel_get_replica_sized(handle, device, info, sizeof(rigel_replica_info))

/* Frees the handle's copy on a device. RIGEL_EBUSY while it is in use, or is the only good one; in
 * the second case a write-back has been started. Anywhere. */
rigel_status rigel_evict(rigel_handle handle, int device);

/* Rigel fetches data for a RIGEL_LOOSE or RIGEL_BYPASS access even while an unordered one writes
 * it. The writer prevents that with this call, which waits for the handle's copies that have been
 * started, and holds back later ones and the tasks that need them. rigel_copy is exempt. Call it
 * for a task or hold that has the handle, and resume before that ends. Calls nest. Anywhere. */
rigel_status rigel_suspend_copies(rigel_handle handle);

/* Undoes one rigel_suspend_copies, from any thread. Anywhere. */
rigel_status rigel_resume_copies(rigel_handle handle);

/* ---- Layouts that a front end manages -------------------------------------------------------- */

/* One end of a copy. */
typedef struct rigel_place {
    int device;
    void *memory; /* the handle's block there; NULL on the host */
} rigel_place;

/* Rigel decides when such data moves, and gives it a block on each device that needs it. What lies
 * where in a block, and all other memory, is the front end's business. A body's `ptr` is the block
 * on a device, and `arg` on the host. A block may be taken back whenever no task or copy uses it;
 * its next one may have another address. */
typedef struct rigel_managed {
    size_t size;
    void *arg; /* not NULL */
    size_t block_bytes;
    bool has_contents; /* on the host, at first */
    /* Runs on one of Rigel's threads, with the host at one end, and uses rigel_copy. It returns as
     * a body does; a failure poisons the data. Copies from one place may run at once. */
    int (*copy)(void *arg, rigel_place to, rigel_place from);
    /* For a whole without contents: Rigel gives it a block on the host too, which counts against
     * the limit and may be spilled. That keeps its address, which rigel_ensure_host_buffer tells,
     * and all that was ever written there. It ends with the handle. */
    bool has_host_block;
} rigel_managed;

/* Registers such data. Unregister leaves the last value on the host, unless it is discarded first.
 * Such data cannot be scratch space or be reduced. Anywhere. */
rigel_status rigel_register_managed_at(rigel_handle *handle, const char *name,
                                       const rigel_managed *managed, size_t managed_size,
                                       const char *file, int line);
#define rigel_register_managed(handle, name, ...) \
    rigel_register_managed_at(handle, name, __VA_ARGS__, sizeof(rigel_managed), __FILE__, __LINE__)

/* Calls `ended(arg)` once the handle is gone and nothing touches its memory any more, whichever
 * call ended it: also for a piece, and at shutdown. It may run on any thread, and must not block.
 * The last call counts. Anywhere. */
rigel_status rigel_set_end_callback(rigel_handle handle, void (*ended)(void *arg), void *arg);

/* A part of a whole's host memory: `managed` if that is not NULL, and otherwise `buffer`. */
typedef struct rigel_part {
    rigel_buffer buffer;
    const rigel_managed *managed; /* its `has_contents` is ignored */
} rigel_part;

/* Gives a handle that was registered without a buffer its host memory now, and says where. As ever,
 * only a task or a hold may touch that, since it may be on the disk otherwise. Anywhere. */
rigel_status rigel_ensure_host_buffer(rigel_handle handle, rigel_buffer *buffer);

/* rigel_partition with pieces of any shape. They need not cover the whole. They may overlap, but
 * what a task writes where two do is undefined. Unless they are boxes that tile the whole, each
 * conflicts with all of the whole, and a switch passes through host memory. Anywhere. */
rigel_status rigel_partition_parts_at(rigel_handle whole, rigel_handle *pieces,
                                      const rigel_part *parts, size_t count, size_t managed_size,
                                      const char *file, int line);
#define rigel_partition_parts(whole, pieces, parts, count) \
    rigel_partition_parts_at(whole, pieces, parts, count, sizeof(rigel_managed), __FILE__, __LINE__)

/* If only some cells of a whole or a piece have contents, lets all of it be read: the others get
 * unspecified values, and the data is gathered on the host. Otherwise it does nothing. Does not
 * wait. Anywhere, outside a recording. */
rigel_status rigel_fill_gaps_at(rigel_handle handle, const char *file, int line);
#define rigel_fill_gaps(handle) rigel_fill_gaps_at(handle, __FILE__, __LINE__)

/* ---- Data that travels between processes ----------------------------------------------------- */

typedef struct rigel_handle_info {
    size_t size;
    const char *name;           /* may be NULL; this and `layout` last as long as the handle */
    rigel_buffer shape;         /* dense, without `ptr` */
    const rigel_layout *layout; /* of custom data, or NULL */
    bool managed;
    bool has_contents;      /* once everything submitted has run */
    rigel_combine *combine; /* of its reduction, or NULL */
    void *combine_arg;
    rigel_handle whole; /* that it is a piece of, or that it surrounds as a halo; otherwise zero */
    bool is_halo;
    bool order_shows; /* its reduction is a built-in floating-point sum */
    size_t lanes;     /* K of rigel_set_reduction, at least 4; 0 without a reduction */
    rigel_type type;  /* from rigel_set_type or rigel_set_reduction */
    bool is_shared;   /* its memory has overlapped that of a handle which is no relative */
} rigel_handle_info;

/* Describes a handle. Anywhere. */
rigel_status rigel_get_handle_sized(rigel_handle handle, rigel_handle_info *info, size_t size);
#define rigel_get_handle(handle, info) \
    rigel_get_handle_sized(handle, info, sizeof(rigel_handle_info))

/* The kinds of call that take a place in a handle's order. */
typedef enum rigel_use {
    RIGEL_USE_TASK, /* submitted or replayed */
    RIGEL_USE_HOLD, /* an acquire of any kind, or rigel_lend */
    RIGEL_USE_HINT, /* a prefetch or a write-back */
    RIGEL_USE_DISCARD,
    RIGEL_USE_UNREGISTER
} rigel_use;

/* Returns RIGEL_OK to allow the access, or the result of rigel_refuse. It runs inside the call that
 * makes the access, under Rigel's lock, so it must be brief and call nothing else of Rigel's but
 * the next two functions. The call may still fail after the check has allowed it, and a task that
 * is refused may be asked about twice. */
typedef rigel_status rigel_access_check(void *arg, rigel_use use, const rigel_access *access);

/* Says whether the handle that a check is asked about is a halo, and if so gives its host memory.
 * The check cannot call rigel_get_handle for that. Access checks. */
bool rigel_locate_halo(rigel_handle accessed, rigel_buffer *host);

/* Asks the checks of another handle, such as one that a halo reaches into, and returns their
 * answer. RIGEL_OK if that handle has ended. Access checks. */
rigel_status rigel_ask_access_checks(rigel_use use, const rigel_access *access);

/* Has `check` asked about each later access to the handle, or to a piece of it at any depth. The
 * last call counts, and NULL ends it. Anywhere. */
rigel_status rigel_set_access_check(rigel_handle handle, rigel_access_check *check, void *arg);

/* Registers host memory that another handle has too, and does not order the two. The front end
 * keeps their uses apart. Anywhere. */
rigel_status rigel_register_alias_at(rigel_handle *handle, const rigel_buffer *buffer,
                                     const char *file, int line);
#define rigel_register_alias(handle, ...) \
    rigel_register_alias_at(handle, __VA_ARGS__, __FILE__, __LINE__)

/* Starts an external hold: an asynchronous hold that something outside the process ends, such as a
 * message. The submission window takes it for running work, up to the stall time. `callback` needs
 * no worker: it runs at once on the thread that clears the way, perhaps in this call, so it must be
 * brief. Anywhere. */
rigel_status rigel_lend_at(rigel_handle handle, rigel_mode mode, rigel_acquired *callback,
                           void *arg, const char *file, int line);
#define rigel_lend(handle, mode, callback, arg) \
    rigel_lend_at(handle, mode, callback, arg, __FILE__, __LINE__)

/* Ends an external hold, which rigel_release does not. If the hold writes, a `status` other than
 * RIGEL_OK poisons the data with `message`. Anywhere. */
rigel_status rigel_end_loan(rigel_handle handle, rigel_status status, const char *message);

/* Takes over a reduction's partial results, its lanes, so that they can travel. Until
 * rigel_end_lanes, no access or wait merges them, and reducers go to the lane that rigel_get_lane
 * chose last; at first, that is a spare one with the number K. If the handle has had just
 * `reducers` reducers since its last merge, their lanes stay, and otherwise they are merged first.
 * These three calls ask no access check. Anywhere. */
rigel_status rigel_begin_lanes_at(rigel_handle handle, size_t reducers, const char *file, int line);
#define rigel_begin_lanes(handle, reducers) \
    rigel_begin_lanes_at(handle, reducers, __FILE__, __LINE__)

/* Prepares lane `index`, from 0 to K, for one use:
 * - RIGEL_REDUCTION: reducers go there from now on.
 * - RIGEL_READ: it starts as the identity if it has no contents. Discard it once it has moved on.
 * - RIGEL_WRITE: if it has contents and is not lane 0, all lanes are merged to make room.
 *
 * `lane`, unless NULL, receives a handle for holds and discards until rigel_end_lanes. Lane 0 may
 * be `handle` itself, with the contents that it had before. Anywhere. */
rigel_status rigel_get_lane_at(rigel_handle handle, size_t index, rigel_mode mode,
                               rigel_handle *lane, const char *file, int line);
#define rigel_get_lane(handle, index, mode, lane) \
    rigel_get_lane_at(handle, index, mode, lane, __FILE__, __LINE__)

/* Merges the lanes that have contents, in their order, and gives them back to Rigel. Without
 * rigel_begin_lanes it merges too, unless this thread holds the handle. Anywhere. */
rigel_status rigel_end_lanes_at(rigel_handle handle, const char *file, int line);
#define rigel_end_lanes(handle) rigel_end_lanes_at(handle, __FILE__, __LINE__)

/* rigel_event_signal, with the words that a failure's waiters get. Anywhere. */
rigel_status rigel_event_signal_with(rigel_event event, rigel_status status, const char *message);

/* Under a write hold: gives the whole pages of the host's copy back to the system, if Rigel
 * allocated it. The contents are then undefined. Anywhere. */
rigel_status rigel_trim(rigel_handle handle);

/* Makes this thread count as one of Rigel's for good: the window never pauses it, and calls that
 * block are refused. Any thread that the front end has started. */
void rigel_adopt_thread(void);

/* How many of the threads for CPU tasks have nothing to do at this moment. Anywhere. */
int rigel_idle_count(void);

/* `describe` adds lines, each after a line feed, to the report of a stalled wait and to a dump. It
 * writes a string of under `room` bytes. The last call counts, and NULL ends it. Anywhere. */
void rigel_set_reporter(void (*describe)(char *text, size_t room));

/* This process is number `index`, from 0, of `count` that divide something. Zero is alone. */
typedef struct rigel_turn {
    int index, count;
} rigel_turn;

/* Makes later calls of rigel_init take only a part of the affinity mask's cores, of the cgroup's
 * quota and of the GPUs. If there are too few, processes share them. A count of workers beyond the
 * part gets the whole mask, and RIGEL_NCUDA or RIGEL_CUDA_DEVICES all GPUs to choose from. Before
 * init, on one thread. */
rigel_status rigel_share_machine(rigel_turn cores, rigel_turn quota, rigel_turn gpus);

/* ---- GPU code in files ----------------------------------------------------------------------- */

typedef enum rigel_image_kind {
    RIGEL_IMAGE_MACHINE_CODE,
    RIGEL_IMAGE_PTX,
    RIGEL_IMAGE_LTO /* input for the device linker; no GPU runs it */
} rigel_image_kind;

/* One build of one source file's kernels. */
typedef struct rigel_image {
    rigel_image_kind kind;
    int capability;  /* 90 for sm_90 or compute_90 */
    char variant;    /* 'a' for that chip alone, 'f' for its family, or 0 */
    int ptx_version; /* 87 for PTX 8.7 */
    bool compressed;
    size_t bytes;
} rigel_image;

/* The images of one source file, or of one device link. A GPU needs one of them to fit. */
typedef struct rigel_binary {
    const char *member; /* the object within an archive, or NULL */
    bool relocatable;   /* from separate compilation, and not linked yet */
    const rigel_image *images;
    size_t image_count;
} rigel_binary;

/* Calls `visit` for each fat binary with code in an executable, library, archive, object or .fatbin
 * file. A damaged file gives RIGEL_EINVAL, and one that cannot be read RIGEL_ESYSTEM. Anywhere,
 * also without init. */
rigel_status rigel_inspect(const char *path, void (*visit)(void *arg, const rigel_binary *binary),
                           void *arg);

/* RIGEL_OK if a GPU of that capability can load the binary, or RIGEL_ENOWORKER with the reason as
 * the message. `cuda_driver` is as in rigel_machine_info; 0 accepts any PTX version. Anywhere,
 * also without init. */
rigel_status rigel_binary_fits(const rigel_binary *binary, int capability, int cuda_driver);

#ifdef __cplusplus
}
#endif

#endif
