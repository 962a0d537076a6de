#include "disk.h"

#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

struct disk disk;

void fail_disk_at(int call, int error) {
    disk.calls = 0;
    disk.fails_at = call;
    disk.error = error;
    memset(disk.log, 0, sizeof disk.log);
}

static bool lets_through(char letter) {
    int call = ++disk.calls;
    if ((size_t)call < sizeof disk.log)
        disk.log[call - 1] = letter;
    await(!disk.is_stuck);
    if (!disk.fails_at || call < disk.fails_at)
        return true;
    if (!disk.error)
        raise(SIGKILL);
    errno = disk.error;
    return false;
}

/* It writes only a part of a large request, as a real disk may. */
ssize_t pwrite(int file, const void *bytes, size_t count, off_t offset) {
    size_t most = 300000;
    return lets_through('w')
               ? syscall(SYS_pwrite64, file, bytes, count < most ? count : most, offset)
               : -1;
}

/* No test cuts the power, so none need wait for the real disk. */
int fsync(int file) {
    struct stat facts;
    return fstat(file, &facts) == 0 && lets_through(S_ISDIR(facts.st_mode) ? 'd' : 'f') ? 0 : -1;
}

int renameat(int from_folder, const char *from, int to_folder, const char *to) {
    return lets_through('r') ? renameat2(from_folder, from, to_folder, to, 0) : -1;
}
