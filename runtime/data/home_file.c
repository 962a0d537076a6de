#include "data/home_file.h"

#include "base/list.h"
#include "base/lock.h"
#include "base/status.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

struct home_file {
    struct list link;
    dev_t device;
    ino_t inode;
    int descriptors[2]; /* to read, and to write; either may be -1 */
    struct box_node *ranges;
    char path[]; /* as it was first given */
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct list files = LIST_INIT(files);

static bool is_writable(const struct file_range *range) {
    return range->mode & RIGEL_WRITE;
}

static int descriptor_of(const struct file_range *range) {
    return range->file->descriptors[is_writable(range)];
}

bool file_ranges_exist(void) {
    pthread_mutex_lock(&mutex);
    bool exist = !list_is_empty(&files);
    pthread_mutex_unlock(&mutex);
    return exist;
}

struct phrase file_range_label(const struct file_range *range) {
    return quoted(range->file->path);
}

/* ---- Opening --------------------------------------------------------------------------------- */

static struct home_file *find_or_add(const char *path, const struct stat *facts) {
    LIST_EACH (item, &files) {
        struct home_file *file = CONTAINER_OF(item, struct home_file, link);
        if (file->device == facts->st_dev && file->inode == facts->st_ino)
            return file;
    }
    struct home_file *file = malloc(sizeof *file + strlen(path) + 1);
    if (file) {
        *file = (struct home_file){
            .device = facts->st_dev, .inode = facts->st_ino, .descriptors = {-1, -1}};
        memcpy(file->path, path, strlen(path) + 1);
        list_insert_before(files.next, &file->link);
    }
    return file;
}

static bool conflicts(struct box_node *node, void *range) {
    return is_writable(range) || is_writable(CONTAINER_OF(node, struct file_range, node));
}

/* Takes over `*descriptor` if the file has none of its kind yet. */
static rigel_status list_range(struct file_range *range, const char *path, const struct stat *facts,
                               int *descriptor) {
    struct home_file *file = find_or_add(path, facts);
    if (!file)
        return fail(RIGEL_ENOMEM, "out of memory for a handle");
    const struct box_node *other = box_tree_search(
        file->ranges, &(struct box_query){.box = &range->node.box}, conflicts, range);
    if (other)
        return fail(RIGEL_EINVAL,
                    "bytes %zu to %zu of %s belong to the handle of %s until that has been "
                    "unregistered; use rigel_partition for a part of it",
                    other->box.low[0], other->box.high[0] - 1, quoted(path).chars,
                    CONTAINER_OF(other, struct file_range, node)->site.chars);
    range->file = file;
    box_tree_insert(&file->ranges, &range->node);
    if (descriptor_of(range) < 0) {
        /* Rigel knows better than the system what will be read next. */
        posix_fadvise(*descriptor, 0, 0, POSIX_FADV_RANDOM);
        file->descriptors[is_writable(range)] = *descriptor;
        *descriptor = -1;
    }
    return RIGEL_OK;
}

static rigel_status attach(struct file_range *range, const char *path, int *descriptor) {
    struct stat facts;
    size_t start = range->node.box.low[0], end = range->node.box.high[0];
    if (fstat(*descriptor, &facts) != 0 || !S_ISREG(facts.st_mode))
        return fail(RIGEL_EINVAL, "%s is not a regular file", quoted(path).chars);
    bool is_short = (size_t)facts.st_size < end;
    if (is_short && (range->mode & RIGEL_READ))
        return fail(RIGEL_EINVAL, "%s has %zu bytes, and the data takes %zu from offset %zu",
                    quoted(path).chars, (size_t)facts.st_size, end - start, start);
    pthread_mutex_lock(&mutex);
    rigel_status status = list_range(range, path, &facts, descriptor);
    pthread_mutex_unlock(&mutex);
    /* ftruncate could cut off what another process has added meanwhile. */
    if (!status && is_short && pwrite(descriptor_of(range), "", 1, (off_t)end - 1) != 1)
        return fail(RIGEL_ESYSTEM, "cannot extend %s to %zu bytes: %s", quoted(path).chars, end,
                    strerror(errno));
    return status;
}

rigel_status file_range_open(const char *path, uint64_t offset, size_t bytes, rigel_mode mode,
                             struct site site, struct file_range **opened) {
    if (offset > INT64_MAX - bytes)
        return fail(RIGEL_EINVAL, "the offset, %lld, lies outside any file", (long long)offset);
    int flags = mode == RIGEL_READ ? O_RDONLY : mode == RIGEL_WRITE ? O_RDWR | O_CREAT : O_RDWR;
    /* Without O_NONBLOCK, opening a pipe would wait for its other end. */
    int descriptor = open(path, flags | O_CLOEXEC | O_NONBLOCK, 0666);
    if (descriptor < 0)
        return fail(RIGEL_ESYSTEM, "cannot open %s%s: %s", quoted(path).chars,
                    mode == RIGEL_READ ? "" : " for writing", strerror(errno));
    struct file_range *range = malloc(sizeof *range);
    if (range)
        *range = (struct file_range){.node.box = {.low = {offset}, .high = {offset + bytes, 1, 1}},
                                     .mode = mode,
                                     .site = site_of(site)};
    rigel_status status =
        range ? attach(range, path, &descriptor) : fail(RIGEL_ENOMEM, "out of memory for a handle");
    if (descriptor >= 0)
        close(descriptor);
    if (status)
        file_range_close(range);
    *opened = status ? NULL : range;
    return status;
}

void file_range_close(struct file_range *range) {
    struct home_file *file = range ? range->file : NULL;
    pthread_mutex_lock(&mutex);
    if (file)
        box_tree_remove(&file->ranges, &range->node);
    if (file && !file->ranges) {
        list_remove(&file->link);
        for (size_t i = 0; i < COUNT_OF(file->descriptors); i++)
            if (file->descriptors[i] >= 0)
                close(file->descriptors[i]);
        free(file);
    }
    pthread_mutex_unlock(&mutex);
    free(range);
}

/* ---- Reading and writing --------------------------------------------------------------------- */

static rigel_status fail_on_disk(const struct file_range *range, bool writes, const char *reason) {
    return fail(RIGEL_ESYSTEM, "cannot %s %s: %s", writes ? "write" : "read",
                file_range_label(range).chars, reason);
}

static rigel_status move(const struct file_range *range, char *memory, const struct page_runs *runs,
                         bool writes) {
    assert_no_lock_held();
    EACH_RUN (run, runs) {
        size_t at = run->first * page_size(),
               end = MIN(at + run->count * page_size(), box_length(&range->node.box, 0));
        while (at < end) {
            off_t offset = (off_t)(range->node.box.low[0] + at);
            ssize_t moved = writes ? pwrite(descriptor_of(range), memory + at, end - at, offset)
                                   : pread(descriptor_of(range), memory + at, end - at, offset);
            if (moved == 0 || (moved < 0 && errno != EINTR))
                return fail_on_disk(range, writes,
                                    moved ? strerror(errno) : "it has been cut short");
            at += (size_t)MAX(moved, 0);
        }
    }
    return RIGEL_OK;
}

/* The rows of a tile are asked for all at once, so that the disk can overlap them. */
rigel_status file_range_read(const struct file_range *range, char *memory,
                             const struct page_runs *runs) {
    if (runs->count > 1)
        EACH_RUN (run, runs)
            posix_fadvise(descriptor_of(range),
                          (off_t)(range->node.box.low[0] + run->first * page_size()),
                          (off_t)(run->count * page_size()), POSIX_FADV_WILLNEED);
    return move(range, memory, runs, false);
}

rigel_status file_range_write(const struct file_range *range, char *memory,
                              const struct page_runs *runs) {
    return move(range, memory, runs, true);
}

rigel_status file_range_sync(const struct file_range *range) {
    assert_no_lock_held();
    return fdatasync(descriptor_of(range)) == 0 ? RIGEL_OK
                                                : fail_on_disk(range, true, strerror(errno));
}
