#include "data/spill_file.h"

#include "base/lock.h"
#include "base/log.h"
#include "base/status.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <sys/vfs.h>

struct spilled_page {
    uint32_t place; /* 1 + its number within the space, or 0 */
    uint32_t checksum;
};

/* A space spans a power of two of pages, so that freed ones are easy to reuse. What it leaves
 * unwritten takes no room on the disk. */
static struct {
    int descriptor;
    char *_Atomic folder; /* stored last, once the file is open */
    size_t most_pages;
    struct lock lock; /* for the rest */
    size_t end, written_pages;
    uint64_t frees;
    struct free_spaces {
        size_t *firsts, count, room;
    } free[CHAR_BIT * sizeof(size_t)];
} file = {.descriptor = -1};

/* ---- Opening --------------------------------------------------------------------------------- */

/* NFS and most cluster file systems lack O_TMPFILE. There the file has a name for a moment, while
 * it is still empty. */
static int open_nameless(const char *folder) {
    int descriptor = open(folder, O_TMPFILE | O_RDWR | O_EXCL | O_CLOEXEC, 0600);
    char *path;
    if (descriptor >= 0 || errno != EOPNOTSUPP || asprintf(&path, "%s/rigel-XXXXXX", folder) < 0)
        return descriptor;
    if ((descriptor = mkostemp(path, O_CLOEXEC)) >= 0)
        unlink(path);
    free(path);
    return descriptor;
}

rigel_status spill_file_open(const char *folder, uint64_t most_bytes) {
    char *kept = strdup(folder);
    if (!kept || (file.descriptor = open_nameless(folder)) < 0) {
        free(kept);
        return fail(RIGEL_ESYSTEM, "cannot make a file in %s: %s", quoted(folder).chars,
                    strerror(errno));
    }
    fcntl(file.descriptor, F_SETFL, O_DIRECT); /* the checksums make it safe to go without */
    struct statfs system;
    if (fstatfs(file.descriptor, &system) == 0 && system.f_type == TMPFS_MAGIC)
        log_line(LOG_WARNING, "%s is a tmpfs, so what is spilled there stays in memory",
                 quoted(folder).chars);
    file.most_pages = most_bytes / page_size();
    store_release(&file.folder, kept);
    return RIGEL_OK;
}

const char *spill_folder(void) {
    return load_acquire(&file.folder);
}

void spill_file_close(void) {
    if (file.descriptor >= 0)
        close(file.descriptor);
    file.descriptor = -1;
    free(atomic_exchange(&file.folder, NULL));
    file.end = file.written_pages = 0;
    for (size_t i = 0; i < COUNT_OF(file.free); i++) {
        free(file.free[i].firsts);
        file.free[i] = (struct free_spaces){0};
    }
}

/* ---- Spaces ---------------------------------------------------------------------------------- */

static int power_for(const struct spill_space *space) {
    int power = 0;
    while ((size_t)1 << power < space->page_count)
        power++;
    return power;
}

static rigel_status allocate(struct spill_space *space) {
    if (space->page_count >= UINT32_MAX ||
        !(space->pages = calloc(space->page_count, sizeof *space->pages)))
        return fail(RIGEL_ENOMEM, "out of memory to track what is on the disk");
    struct free_spaces *spare = &file.free[power_for(space)];
    LOCK_SCOPE(&file.lock);
    space->first = spare->count ? spare->firsts[--spare->count] : file.end;
    file.end = MAX(file.end, space->first + ((size_t)1 << power_for(space)));
    return RIGEL_OK;
}

void spill_free(struct spill_space *space) {
    if (!space->pages)
        return;
    free(space->pages);
    fallocate(file.descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
              (off_t)(space->first * page_size()), (off_t)(space->used * page_size()));
    struct free_spaces *spare = &file.free[power_for(space)];
    LOCK_SCOPE(&file.lock);
    if (MAKE_ROOM(spare->firsts, spare->count, spare->room))
        spare->firsts[spare->count++] = space->first;
    file.written_pages -= space->used;
    file.frees++;
}

uint64_t spill_frees(void) {
    LOCK_SCOPE(&file.lock);
    return file.frees;
}

/* ---- Reading and writing --------------------------------------------------------------------- */

static inline uint64_t mix(uint64_t sum, uint64_t word) {
    sum = (sum ^ word) * 0x9e3779b97f4a7c15;
    return sum ^ sum >> 32;
}

/* The sums are independent, so that the core can overlap their multiplications. */
static uint32_t checksum_of(const char *page) {
    uint64_t sums[8] = {1, 2, 3, 4, 5, 6, 7, 8}, total = 0;
    for (const char *end = page + page_size(); page < end; page += sizeof sums) {
#pragma GCC unroll 8
        for (size_t i = 0; i < COUNT_OF(sums); i++) {
            uint64_t word;
            memcpy(&word, page + i * sizeof word, sizeof word);
            sums[i] = mix(sums[i], word);
        }
    }
    for (size_t i = 0; i < COUNT_OF(sums); i++)
        total = mix(total, sums[i]);
    return (uint32_t)total;
}

/* Pages that lie in a row in the file, and so take one system call. */
struct request {
    bool writes;
    size_t start, end; /* bytes of the file */
    int count;
    struct iovec parts[IOV_MAX];
};

static rigel_status fail_on_disk(bool writes, const char *reason) {
    return fail(RIGEL_ESYSTEM, "cannot %s the spill file in %s: %s", writes ? "write" : "read",
                quoted(spill_folder()).chars, reason);
}

static rigel_status perform(struct request *request) {
    for (struct iovec *part = request->parts; request->start < request->end;) {
        ssize_t moved = (request->writes ? pwritev : preadv)(file.descriptor, part, request->count,
                                                             (off_t)request->start);
        if (moved < 0 && errno == EINTR)
            continue;
        if (moved <= 0)
            return fail_on_disk(request->writes, moved ? strerror(errno) : "it has been cut short");
        size_t left = (size_t)moved;
        request->start += left;
        for (; request->count && left >= part->iov_len; request->count--)
            left -= part++->iov_len;
        if (left)
            *part = (struct iovec){(char *)part->iov_base + left, part->iov_len - left};
    }
    return RIGEL_OK;
}

static rigel_status add_page(struct request *request, void *page, size_t offset) {
    rigel_status status =
        offset != request->end || request->count == IOV_MAX ? perform(request) : RIGEL_OK;
    if (status)
        return status;
    struct iovec *last = request->count ? &request->parts[request->count - 1] : NULL;
    if (!last)
        request->start = offset;
    if (last && (char *)last->iov_base + last->iov_len == page)
        last->iov_len += page_size();
    else
        request->parts[request->count++] = (struct iovec){page, page_size()};
    request->end = offset + page_size();
    return RIGEL_OK;
}

static rigel_status move(const struct spill_space *space, char *memory,
                         const struct page_runs *runs, bool writes) {
    struct request request = {.writes = writes};
    rigel_status status = RIGEL_OK;
    EACH_RUN (run, runs)
        for (size_t page = run->first; !status && page < run->first + run->count; page++)
            status = add_page(&request, memory + page * page_size(),
                              (space->first + space->pages[page].place - 1) * page_size());
    return status ? status : perform(&request);
}

/* Gives a place to each page that has none yet. */
static rigel_status place_pages(struct spill_space *space, const struct page_runs *runs) {
    size_t count = 0;
    EACH_RUN (run, runs)
        for (size_t page = run->first; page < run->first + run->count; page++)
            count += !space->pages[page].place;
    lock_take(&file.lock);
    bool fits = count <= file.most_pages - file.written_pages;
    file.written_pages += fits ? count : 0;
    lock_drop(&file.lock);
    if (!fits)
        return fail_on_disk(
            true,
            phrase_of("it may take only %s", bytes_of(file.most_pages * page_size()).chars).chars);
    EACH_RUN (run, runs)
        for (size_t page = run->first; page < run->first + run->count; page++)
            if (!space->pages[page].place)
                space->pages[page].place = (uint32_t)++space->used;
    return RIGEL_OK;
}

rigel_status spill_write(struct spill_space *space, char *memory, const struct page_runs *runs) {
    assert_no_lock_held();
    rigel_status status = space->pages ? RIGEL_OK : allocate(space);
    if (status || (status = place_pages(space, runs)))
        return status;
    EACH_RUN (run, runs)
        for (size_t page = run->first; page < run->first + run->count; page++)
            space->pages[page].checksum = checksum_of(memory + page * page_size());
    return move(space, memory, runs, true);
}

rigel_status spill_read(const struct spill_space *space, char *memory,
                        const struct page_runs *runs) {
    assert_no_lock_held();
    rigel_status status = move(space, memory, runs, false);
    EACH_RUN (run, runs)
        for (size_t page = run->first; !status && page < run->first + run->count; page++)
            if (space->pages[page].checksum != checksum_of(memory + page * page_size()))
                status = fail_on_disk(false, "it gives other bytes than were written");
    return status;
}
