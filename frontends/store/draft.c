#include "draft.h"

#include "reason.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define SUFFIX ".partial"

/* If `path` is a link, the draft is for the file that it leads to. */
static rigel_status open_folder(struct draft *draft, const char *path) {
    char folder[PATH_MAX];
    if (!realpath(path, folder) && snprintf(folder, sizeof folder, "%s", path) >= PATH_MAX)
        return because(RIGEL_ESYSTEM, "%s", strerror(ENAMETOOLONG));
    char *slash = strrchr(folder, '/');
    const char *name = slash ? slash + 1 : folder;
    size_t length = strlen(name);
    if (length == 0)
        return because(RIGEL_EINVAL, "that is not the name of a file");
    if (length + strlen(SUFFIX) > NAME_MAX)
        return because(RIGEL_ESYSTEM, "%s", strerror(ENAMETOOLONG));
    memcpy(draft->name, name, length + 1);
    memcpy(mempcpy(draft->partial_name, name, length), SUFFIX, sizeof SUFFIX);
    if (slash)
        slash[1] = '\0';
    draft->folder = open(slash ? folder : ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (draft->folder < 0)
        return because(RIGEL_ESYSTEM, "cannot open its folder: %s", strerror(errno));
    return RIGEL_OK;
}

static bool is_still_partial(const struct draft *draft, int file) {
    struct stat opened, named;
    return fstat(file, &opened) == 0 &&
           fstatat(draft->folder, draft->partial_name, &named, AT_SYMLINK_NOFOLLOW) == 0 &&
           opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

static rigel_status claim_partial(struct draft *draft) {
    int file =
        openat(draft->folder, draft->partial_name, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (file < 0)
        return because(RIGEL_ESYSTEM, "cannot create %s: %s", draft->partial_name, strerror(errno));
    /* A file system without locks gives another error, and we go on without. Between our open and
     * our lock, another save may have published this very file, which we must then not empty. */
    if ((flock(file, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) ||
        !is_still_partial(draft, file)) {
        close(file);
        return because(RIGEL_EBUSY, "another process or thread is saving to that file");
    }
    draft->file = file;
    return ftruncate(file, 0) == 0 ? RIGEL_OK : because_of_errno();
}

rigel_status draft_open(struct draft *draft, const char *path) {
    *draft = (struct draft){.folder = -1, .file = -1};
    rigel_status status = open_folder(draft, path);
    if (status)
        return status;
    struct stat earlier;
    bool replaces = fstatat(draft->folder, draft->name, &earlier, 0) == 0;
    if (replaces && !S_ISREG(earlier.st_mode))
        return because(RIGEL_EINVAL, "that is %s",
                       S_ISDIR(earlier.st_mode) ? "a folder" : "not an ordinary file");
    if ((status = claim_partial(draft)))
        return status;
    /* A private checkpoint stays private. Some file systems have no modes, so this may fail. */
    if (replaces)
        (void)fchmod(draft->file, (earlier.st_mode & 0777) | S_IRUSR | S_IWUSR);
    return RIGEL_OK;
}

rigel_status draft_publish(struct draft *draft) {
    if (fsync(draft->file) != 0)
        return because_of_errno();
    if (!is_still_partial(draft, draft->file))
        return because(RIGEL_ESYSTEM, "%s was removed while it was being written",
                       draft->partial_name);
    if (renameat(draft->folder, draft->partial_name, draft->folder, draft->name) != 0)
        return because_of_errno();
    /* EINVAL comes from file systems that have no such operation on folders. */
    if (fsync(draft->folder) != 0 && errno != EINVAL)
        return because(RIGEL_ESYSTEM, "it is written, but its folder may not be on disk: %s",
                       strerror(errno));
    return RIGEL_OK;
}

void draft_close(struct draft *draft) {
    if (draft->file >= 0) {
        if (is_still_partial(draft, draft->file))
            unlinkat(draft->folder, draft->partial_name, 0);
        close(draft->file);
    }
    if (draft->folder >= 0)
        close(draft->folder);
    draft->file = draft->folder = -1;
}
