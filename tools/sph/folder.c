#include "folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define UNFINISHED "." PROGRAM "-unfinished-"
#define DIGITS "[0-9][0-9][0-9][0-9]"

static bool matches(const char *pattern, const char *name) {
    return fnmatch(pattern, name, FNM_EXTMATCH) == 0;
}

/* The mark that the program's own file of this name has; NULL if it writes none such. */
static const char *mark_for(const char *name, const struct folder_plan *plan, bool *planned) {
    if (strcmp(name, GAUGES_FILE) == 0) {
        *planned = plan->gauges;
        return GAUGES_MARK;
    }
    if (strcmp(name, SETTINGS_FILE) == 0) {
        *planned = plan->whole;
        return FILE_MARK;
    }
    if (strcmp(name, CHECKPOINT_FILE) == 0) {
        *planned = plan->checkpoint;
        return CHECKPOINT_MARK;
    }
    if (strcmp(name, PROBES_FILE) == 0 || strcmp(name, RAW_PROBES_FILE) == 0) {
        *planned = plan->probes;
        return PROBES_MARK;
    }
    if (matches("@(column-@(front|height)|@(spheric2|still)-@(levels|pressures)).svg", name)) {
        *planned = plan->plots && strncmp(name, plan->plots, strlen(plan->plots)) == 0;
        return FILE_MARK;
    }
    *planned = plan->frames;
    if (matches("@(" SERIES_FILE "|" WALLS_FILE "|fluid_" DIGITS ".vtp|frame_" DIGITS ".png)",
                name))
        return FILE_MARK;
    return NULL;
}

static bool has_mark(const struct folder *folder, const char *name, const char *mark) {
    char start[256];
    int file = openat(folder->descriptor, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return false;
    ssize_t length = read(file, start, sizeof start);
    close(file);
    return length > 0 && memmem(start, (size_t)length, mark, strlen(mark));
}

static bool check_entry(const struct folder *folder, const char *name,
                        const struct folder_plan *plan) {
    bool planned;
    const char *mark = mark_for(name, plan, &planned);
    return !mark || !planned || has_mark(folder, name, mark) ||
           FAIL("%s/%s is in the way, and is not " PROGRAM "'s own: move it, or give another --out",
                folder->path, name);
}

static bool spare_entry(const struct folder *folder, const char *name,
                        const struct folder_plan *plan) {
    bool planned;
    const char *mark = mark_for(name, plan, &planned);
    return plan->overwrite || !mark || !(planned || plan->whole) || !has_mark(folder, name, mark) ||
           FAIL("%s/%s is among the results of an earlier run: give another --out, or --overwrite "
                "to replace them",
                folder->path, name);
}

static bool remove_file(const struct folder *folder, const char *name) {
    return unlinkat(folder->descriptor, name, 0) == 0 ||
           FAIL("cannot remove the earlier run's %s/%s: %s", folder->path, name, strerror(errno));
}

static bool clear_entry(const struct folder *folder, const char *name,
                        const struct folder_plan *plan) {
    bool planned;
    const char *mark = mark_for(name, plan, &planned);
    bool own = mark ? !plan->continues && has_mark(folder, name, mark)
                    : matches("@(" UNFINISHED "*|" CHECKPOINT_FILE ".partial)", name);
    return !own || remove_file(folder, name);
}

static bool visit_entries(const struct folder *folder, const struct folder_plan *plan,
                          bool (*visit)(const struct folder *, const char *,
                                        const struct folder_plan *)) {
    DIR *entries = opendir(folder->path);
    if (!entries)
        return FAIL("cannot list the folder %s: %s", folder->path, strerror(errno));
    bool ok = true;
    for (const struct dirent *entry; ok && (entry = readdir(entries));)
        ok = visit(folder, entry->d_name, plan);
    closedir(entries);
    return ok;
}

static bool make_folders(const char *path) {
    char part[PATH_MAX];
    size_t length = strlen(path);
    if (length >= sizeof part)
        return FAIL("cannot create the folder %.200s...: its name is too long", path);
    for (size_t end = 1; end <= length; end++) {
        if (path[end] != '/' && path[end] != '\0')
            continue;
        snprintf(part, end + 1, "%s", path);
        if (access(part, F_OK) != 0 && mkdir(part, 0777) != 0 && errno != EEXIST)
            return FAIL("cannot create the folder %s: %s", path, strerror(errno));
    }
    return true;
}

/* If the folder cannot be opened there is nothing to lose, and folder_open will say why. */
bool folder_spares_results(const char *path, const struct folder_plan *plan) {
    struct folder folder = {path, open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    bool ok = folder.descriptor < 0 || visit_entries(&folder, plan, spare_entry);
    folder_close(&folder);
    return ok;
}

bool folder_open(struct folder *folder, const char *path, const struct folder_plan *plan) {
    *folder = (struct folder){.path = path, .descriptor = -1};
    if (!make_folders(path))
        return false;
    folder->descriptor = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder->descriptor < 0 || access(path, W_OK) != 0)
        return FAIL("cannot write in the folder %s: %s", path, strerror(errno));
    /* Where the file system has no locks, the run goes on without. */
    if (plan->whole && flock(folder->descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return FAIL("another run is writing in the folder %s", path);
    /* A run may have come and gone since folder_spares_results, which holds no lock. */
    if (!plan->continues &&
        (!visit_entries(folder, plan, spare_entry) || !visit_entries(folder, plan, check_entry)))
        return false;
    if (!plan->whole)
        return true;
    /* These two go first, so that they never count on a file that is gone. */
    return clear_entry(folder, CHECKPOINT_FILE, plan) && clear_entry(folder, SERIES_FILE, plan) &&
           visit_entries(folder, plan, clear_entry);
}

void folder_close(struct folder *folder) {
    if (folder->path && folder->descriptor >= 0)
        close(folder->descriptor);
    folder->path = NULL;
}

bool folder_cannot_write(const struct folder *folder, const char *name) {
    return FAIL("cannot write %s/%s: %s", folder->path, name, strerror(errno));
}

bool folder_sync(const struct folder *folder, const char *name) {
    int file = openat(folder->descriptor, name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return errno == ENOENT || folder_cannot_write(folder, name);
    bool ok = fsync(file) == 0 || errno == EINVAL || folder_cannot_write(folder, name);
    close(file);
    return ok;
}

struct hidden_name {
    char text[NAME_MAX + 1];
};

static struct hidden_name hide(const char *name) {
    struct hidden_name hidden;
    snprintf(hidden.text, sizeof hidden.text, UNFINISHED "%ld-%s", (long)getpid(), name);
    return hidden;
}

FILE *folder_begin(const struct folder *folder, const char *name) {
    struct hidden_name hidden = hide(name);
    int descriptor = openat(folder->descriptor, hidden.text,
                            O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    if (file)
        return file;
    folder_cannot_write(folder, name);
    if (descriptor >= 0) {
        close(descriptor);
        unlinkat(folder->descriptor, hidden.text, 0);
    }
    return NULL;
}

bool folder_commit(const struct folder *folder, const char *name, FILE *file) {
    struct hidden_name hidden = hide(name);
    bool written = !ferror(file);
    if (fclose(file) == 0 && written &&
        renameat(folder->descriptor, hidden.text, folder->descriptor, name) == 0)
        return true;
    folder_cannot_write(folder, name);
    unlinkat(folder->descriptor, hidden.text, 0);
    return false;
}

void folder_abandon(const struct folder *folder, const char *name, FILE *file) {
    struct hidden_name hidden = hide(name);
    fclose(file);
    unlinkat(folder->descriptor, hidden.text, 0);
}
