#include "checks/unheld.h"

#include "base/settings.h"
#include "data/snapshot.h"
#include "data/view.h"
#include "graph/overlap.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    FILLING = 0xff,       /* a NaN in both widths */
    MOST_PROTECTED = 8192 /* each takes two of the 65,530 mappings that a process may have */
};

struct watch {
    struct handle *root;
    struct list link;     /* in `used` or `hidden`, or in neither */
    bool is_written;      /* by a task, since the last hold */
    bool is_exempt;       /* an access has bypassed the order, so it is never known to be idle */
    bool is_hidden;       /* the buffer is filled with NaNs, and its value is in `kept` */
    struct snapshot kept; /* without a copy if the buffer is not watched, or memory ran out */
    /* The rest is under `hidden_lock`, which the signal handler takes in place of the graph
     * lock. */
    uintptr_t first_page, end_page; /* protected */
    const char *fault;              /* the first protected address that the program touched */
};

static struct list used = LIST_INIT(used); /* by tasks, and not watched yet */
static struct list hidden = LIST_INIT(hidden);
static struct lock hidden_lock;
static size_t protected_count;
static struct sigaction previous_action;

static struct watch *watch_at(struct list *item) {
    return CONTAINER_OF(item, struct watch, link);
}

static struct watch *watch_of(const struct handle *root) {
    return root->features ? root->features->watch : NULL;
}

/* ---- Faults ---------------------------------------------------------------------------------- */

static void protect(const struct watch *watch, int rights) {
    if (watch->first_page < watch->end_page)
        mprotect((void *)watch->first_page, watch->end_page - watch->first_page, rights);
}

/* Says whether the address is in a hidden buffer. If so, its pages are unprotected, so that the
 * program's access goes on and finds the filling. */
static bool note_fault(const char *address) {
    bool is_ours = false;
    LOCK_SCOPE(&hidden_lock);
    LIST_EACH (item, &hidden) {
        struct watch *watch = watch_at(item);
        if ((uintptr_t)address >= watch->first_page && (uintptr_t)address < watch->end_page) {
            watch->fault = watch->fault ? watch->fault : address;
            protect(watch, PROT_READ | PROT_WRITE);
            is_ours = true;
        }
    }
    return is_ours;
}

static void on_fault(int number, siginfo_t *info, void *context) {
    int saved = errno;
    bool is_ours = info->si_code == SEGV_ACCERR && note_fault(info->si_addr);
    errno = saved;
    if (is_ours)
        return;
    if (previous_action.sa_flags & SA_SIGINFO) {
        previous_action.sa_sigaction(number, info, context);
    } else if (previous_action.sa_handler != SIG_DFL && previous_action.sa_handler != SIG_IGN) {
        previous_action.sa_handler(number);
    } else {
        signal(number, SIG_DFL);
        raise(number);
    }
}

rigel_status unheld_open(void) {
    if (settings.checks & CHECK_HOLDS)
        sigaction(
            SIGSEGV,
            &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK},
            &previous_action);
    return RIGEL_OK;
}

void unheld_close(void) {
    struct sigaction action;
    if (sigaction(SIGSEGV, NULL, &action) == 0 && action.sa_sigaction == on_fault)
        sigaction(SIGSEGV, &previous_action, NULL);
}

/* ---- A handle and its open pieces ------------------------------------------------------------ */

static bool is_true_of_all(struct handle *handle, bool (*test)(struct handle *, void *),
                           void *context) {
    bool holds = test(handle, context);
    for (const struct view *view = first_view(handle); view; view = view->next)
        for (size_t i = 0; holds && view->state != VIEW_CLOSED && i < view->count; i++)
            holds = is_true_of_all(view->pieces[i], test, context);
    return holds;
}

/* Whether Rigel will not write the handle's buffer until the next access. If `is_unread` is not
 * NULL, Rigel must not read the buffer either. */
static bool is_left_alone(struct handle *handle, void *is_unread) {
    return !handle->order.closing && handle->order.sharers != SHARED_BY_REDUCERS &&
           order_is_clear(handle, is_unread || handle->order.sharers ? RIGEL_WRITE : RIGEL_READ) &&
           (is_unread ? load_acquire(&handle->plain) : data_describe(handle, NULL).valid);
}

static bool poison(struct handle *handle, void *cause) {
    data_poison(handle, cause);
    return true;
}

/* ---- Buffers --------------------------------------------------------------------------------- */

static void hide(struct watch *watch) {
    const rigel_buffer *buffer = &watch->root->host;
    for (size_t row = 0; row < buffer->ny * buffer->nz; row++)
        memset(shape_row(buffer, row), FILLING, buffer->nx * buffer->element_size);
    uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE), start = (uintptr_t)buffer->ptr;
    bool is_dense = shape_end(buffer) - start == shape_bytes(buffer);
    watch->is_hidden = true;
    LOCK_SCOPE(&hidden_lock);
    watch->first_page = (start + page - 1) / page * page;
    watch->end_page =
        is_dense && protected_count < MOST_PROTECTED ? shape_end(buffer) / page * page : 0;
    protected_count += watch->first_page < watch->end_page;
    list_insert_before(&hidden, &watch->link);
    protect(watch, PROT_NONE);
}

/* The first byte that differs from what was left there, or NULL. */
static const char *find_write(const struct watch *watch) {
    const rigel_buffer *buffer = &watch->root->host;
    size_t width = buffer->nx * buffer->element_size;
    for (size_t row = 0; row < buffer->ny * buffer->nz; row++) {
        const unsigned char *bytes = shape_row(buffer, row);
        for (size_t i = 0; i < width; i++)
            if (bytes[i] != (watch->is_hidden
                                 ? FILLING
                                 : ((const unsigned char *)watch->kept.copy)[row * width + i]))
                return (const char *)&bytes[i];
    }
    return NULL;
}

static void report(struct handle *root, const char *address, bool is_write) {
    struct cause *cause =
        cause_new(RIGEL_ECHECK,
                  "the program %s element %zu of %s without a hold; on a GPU %s, so put that "
                  "between rigel_acquire and rigel_release (check holds)",
                  is_write ? "wrote" : "read",
                  (size_t)(address - (const char *)root->host.ptr) / root->host.element_size,
                  handle_label(root).chars,
                  is_write ? "tasks would not see the change" : "it would get an old value");
    cause_note_loss(cause);
    is_true_of_all(root, poison, cause);
    cause_drop(cause);
}

/* Ends a watch: puts the buffer's value back, and reports any access that the program made. */
static void restore(struct watch *watch) {
    const char *fault = NULL;
    lock_take(&hidden_lock);
    list_remove(&watch->link);
    if (watch->is_hidden) {
        protect(watch, PROT_READ | PROT_WRITE);
        protected_count -= watch->first_page < watch->end_page;
        fault = watch->fault;
        watch->fault = NULL;
    }
    lock_drop(&hidden_lock);
    if (!watch->kept.copy)
        return;
    const char *write = find_write(watch);
    if (watch->is_hidden)
        snapshot_restore(&watch->kept);
    if (write || fault)
        report(watch->root, write ? write : fault, write != NULL);
    free(watch->kept.copy);
    watch->kept.copy = NULL;
    watch->is_hidden = false;
}

/* ---- Accesses and waits ---------------------------------------------------------------------- */

static bool can_be_watched(const struct handle *root) {
    return !root->owns_host && !root->traits && shape_bytes(&root->host) && !rights_apply(root);
}

static struct watch *open_watch(struct handle *root) {
    if (watch_of(root)) /* even if it can no longer be watched, its buffer may need restoring */
        restore(watch_of(root));
    struct features *features = can_be_watched(root) ? handle_features(root) : NULL;
    if (features && !features->watch && (features->watch = calloc(1, sizeof *features->watch))) {
        features->watch->root = root;
        features->watch->kept.original = root->host;
        list_init(&features->watch->link);
    }
    return features ? features->watch : NULL;
}

void unheld_note_access(struct handle *handle, enum task_kind kind, unsigned mode) {
    assert_held(&graph.lock);
    struct handle *root = handle_root(handle);
    struct watch *watch =
        mode == RIGEL_SCRATCH_SPACE || handle_is_shadow(root) ? NULL : open_watch(root);
    if (!watch)
        return;
    watch->is_exempt |= (mode & RIGEL_BYPASS) != 0;
    bool writes = access_writes(mode);
    if (kind == TASK_BODY || kind == TASK_HINT)
        watch->is_written |= writes;
    else
        watch->is_written = false;
    /* After a write hold or a discard no device has a copy, so the program can do no harm. */
    if (watch->is_exempt || (writes && kind != TASK_BODY))
        return;
    list_insert_before(&used, &watch->link);
    if (watch->is_written)
        graph_note_unsettled(root);
    else if (handle == root && is_true_of_all(root, is_left_alone, NULL))
        snapshot_take(&watch->kept); /* so that a write shows even before the next wait */
}

bool unheld_needs_only_copy(const struct handle *handle) {
    return watch_of(handle) && watch_of(handle)->is_written && !watch_of(handle)->kept.copy;
}

void unheld_watch_idle(void) {
    assert_held(&graph.lock);
    for (struct list *item = used.next, *next; item != &used; item = next) {
        next = item->next;
        struct watch *watch = watch_at(item);
        if (!is_true_of_all(watch->root, is_left_alone, watch->is_written ? watch : NULL))
            continue;
        list_remove(item);
        if (!watch->kept.copy)
            snapshot_take(&watch->kept);
        if (watch->kept.copy && watch->is_written)
            hide(watch);
    }
}

static bool restore_handle(struct handle *root, void *unused) {
    (void)unused;
    if (watch_of(root)) {
        restore(watch_of(root));
        watch_of(root)->is_written = false;
    }
    return true;
}

void unheld_restore(struct handle *overlapped) {
    assert_held(&graph.lock);
    if (overlapped) {
        spans_visit(overlapped, SPANS_WRITTEN, restore_handle, NULL);
        return;
    }
    EACH_HANDLE (root)
        restore_handle(root, NULL);
}
