#undef _FORTIFY_SOURCE /* which would define some of these functions itself */
#include "disk.h"

#include "support/harness.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    SMALL_PAGE = 64
};

struct disk disk;
static size_t small_memory;
static char folder[512];
static pid_t folder_owner;

static void remove_folder(void) {
    int status;
    if (getpid() == folder_owner)
        run_command(format("rm -r '%s'", folder), &status);
}

const char *scratch_folder(void) {
    if (!*folder) {
        snprintf(folder, sizeof folder, "%s", built("tests/disk-XXXXXX"));
        assert_non_null(mkdtemp(folder));
        folder_owner = getpid();
        atexit(remove_folder);
    }
    return folder;
}

void shrink_machine(size_t bytes) {
    small_memory = bytes;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved */

/* A sanitizer calls this too, before it is ready to watch any function. */
__attribute__((no_sanitize("thread"))) int getpagesize(void) {
    return small_memory ? SMALL_PAGE : (int)getauxval(AT_PAGESZ);
}

long get_phys_pages(void) {
    struct sysinfo system;
    sysinfo(&system);
    return (long)((small_memory ? small_memory : system.totalram * system.mem_unit) /
                  (size_t)getpagesize());
}

int madvise(void *start, size_t bytes, int advice) {
    if (!small_memory || advice != MADV_DONTNEED)
        return (int)syscall(SYS_madvise, start, bytes, advice);
    memset(start, 0xdb, bytes);
    return 0;
}

#if __GLIBC_PREREQ(2, 36)
ssize_t process_madvise(int process, const struct iovec *ranges, size_t count, int advice,
                        unsigned flags) {
    return small_memory ? -1 : syscall(SYS_process_madvise, process, ranges, count, advice, flags);
}
#endif

int fcntl(int descriptor, int command, ...) {
    va_list rest;
    va_start(rest, command);
    long argument = va_arg(rest, long);
    va_end(rest);
    if (small_memory && command == F_SETFL)
        argument &= ~O_DIRECT;
    return (int)syscall(SYS_fcntl, descriptor, command, argument);
}

static bool fails(int error) {
    if (error)
        errno = error;
    return error != 0;
}

int open(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    bool is_tmpfile = (flags & O_TMPFILE) == O_TMPFILE;
    mode_t mode = is_tmpfile || (flags & O_CREAT) ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    return fails(is_tmpfile && disk.lacks_tmpfile ? EOPNOTSUPP : 0)
               ? -1
               : (int)syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}

ssize_t preadv(int descriptor, const struct iovec *parts, int count, off_t offset) {
    disk.reads++;
    await(!disk.holds_reads);
    ssize_t got =
        fails(disk.read_error) ? -1 : syscall(SYS_preadv, descriptor, parts, count, offset, 0);
    if (got > 0 && disk.spoils_reads)
        ((char *)parts[0].iov_base)[parts[0].iov_len / 2] ^= 4;
    return got;
}

ssize_t pwritev(int descriptor, const struct iovec *parts, int count, off_t offset) {
    return fails(disk.write_error) ? -1 : syscall(SYS_pwritev, descriptor, parts, count, offset, 0);
}

ssize_t pread(int descriptor, void *to, size_t bytes, off_t offset) {
    if (gettid() == getpid()) /* the harness */
        return syscall(SYS_pread64, descriptor, to, bytes, offset);
    return preadv(descriptor, &(struct iovec){to, bytes}, 1, offset);
}

ssize_t pwrite(int descriptor, const void *from, size_t bytes, off_t offset) {
    return pwritev(descriptor, &(struct iovec){(void *)from, bytes}, 1, offset);
}

/* A real one would only slow the tests. */
int fdatasync(int descriptor) {
    (void)descriptor;
    return fails(disk.sync_error) ? -1 : 0;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
