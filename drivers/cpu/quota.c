#include "cpu/quota.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LINE_ROOM = 2 * PATH_MAX
};

static FILE *open_in(const char *folder, const char *name) {
    char path[LINE_ROOM];
    int length = snprintf(path, sizeof path, "%s/%s", folder, name);
    return length < (int)sizeof path ? fopen(path, "re") : NULL;
}

/* The file's first two numbers; "max" and a missing file give 0. */
static void read_numbers(const char *folder, const char *name, long long numbers[2]) {
    char line[64] = "";
    FILE *file = open_in(folder, name);
    if (file) {
        if (!fgets(line, sizeof line, file))
            line[0] = '\0';
        fclose(file);
    }
    char *end;
    numbers[0] = strtoll(line, &end, 10);
    numbers[1] = strtoll(end, NULL, 10);
}

/* The quota of one cgroup in cores, or 0 if it has none. `unified` means version 2. */
static double cores_in(const char *folder, bool unified) {
    long long quota[2], period[2];
    read_numbers(folder, unified ? "cpu.max" : "cpu.cfs_quota_us", quota);
    if (!unified) {
        read_numbers(folder, "cpu.cfs_period_us", period);
        quota[1] = period[0];
    }
    return quota[0] > 0 && quota[1] > 0 ? (double)quota[0] / (double)quota[1] : 0;
}

static double bytes_in(const char *folder, bool unified) {
    long long limit[2];
    read_numbers(folder, unified ? "memory.max" : "memory.limit_in_bytes", limit);
    return limit[0] > 0 ? (double)limit[0] : 0;
}

/* A search for the tightest quota of one controller. */
struct search {
    const char *root, *controller;
    double (*amount_in)(const char *folder, bool unified);
    struct quota tightest;
};

/* Of equal quotas, the outer one has more users. */
static void weigh(struct search *search, const char *folder, bool unified) {
    struct quota *tightest = &search->tightest;
    double amount = search->amount_in(folder, unified);
    if (amount <= 0 || (tightest->amount > 0 && amount > tightest->amount))
        return;
    tightest->amount = amount;
    tightest->is_unified = unified;
    snprintf(tightest->folder, sizeof tightest->folder, "%s", folder);
}

static bool lists(char *names, const char *controller) {
    for (const char *name; (name = strsep(&names, ",\n"));)
        if (strcmp(name, controller) == 0)
            return true;
    return false;
}

/* Lines of /proc/self/cgroup are "id:controllers:path", with no controllers in version 2. */
static bool find_own_group(const struct search *search, bool unified, char *path) {
    FILE *file = open_in(search->root, "proc/self/cgroup");
    bool found = false;
    char line[PATH_MAX];
    while (file && !found && fgets(line, sizeof line, file)) {
        char *rest = line;
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":");
        found = rest && (unified ? !*controllers : lists(controllers, search->controller));
        if (found)
            snprintf(path, PATH_MAX, "%s", strsep(&rest, "\n"));
    }
    if (file)
        fclose(file);
    return found;
}

/* In mountinfo, a space, a tab, a line feed or a backslash in a path is a backslash and three octal
 * digits. /proc/self/cgroup has them as they are. */
static char *unescape(char *path) {
    char *to = path;
    for (const char *from = path; *from; to++) {
        if (*from == '\\' && strspn(from + 1, "01234567") >= 3) {
            *to = (char)((from[1] - '0') * 64 + (from[2] - '0') * 8 + (from[3] - '0'));
            from += 4;
        } else {
            *to = *from++;
        }
    }
    *to = '\0';
    return path;
}

/* What follows `start` in `path`, if the path starts with those whole names; otherwise NULL. */
static const char *after(const char *path, const char *start) {
    size_t length = strcmp(start, "/") == 0 ? 0 : strlen(start);
    bool starts = strncmp(path, start, length) == 0 && (!path[length] || path[length] == '/');
    return starts ? path + length : NULL;
}

/* The path from the group at the top of a mount down to this process's group, or NULL if that lies
 * elsewhere. Both arguments start at the root of the cgroup namespace, and have a "/.." for each
 * level above that. The names of those levels are hidden, so then only the top itself can be
 * read. */
static const char *way_down(const char *mounted_group, const char *group) {
    const char *way = after(group, mounted_group), *rest = mounted_group;
    if (way)
        return after(way, "/..") ? NULL : way;
    while (rest && *rest)
        rest = after(rest, "/..");
    return rest ? "" : NULL;
}

static void search_below_mount(struct search *search, const char *mounted_group,
                               const char *mount_point, bool unified) {
    const char *root = search->root;
    char group[PATH_MAX], folder[LINE_ROOM];
    if (!find_own_group(search, unified, group))
        return;
    const char *below = way_down(mounted_group, group);
    if (!below ||
        snprintf(folder, sizeof folder, "%s%s%s", root, mount_point, below) >= (int)sizeof folder)
        return;
    char *top = folder + strlen(root) + strlen(mount_point);
    weigh(search, folder, unified);
    for (char *slash; (slash = strrchr(top, '/'));) {
        *slash = '\0';
        weigh(search, folder, unified);
    }
}

static struct quota find_quota(struct search *search) {
    FILE *mounts = open_in(search->root, "proc/self/mountinfo");
    if (!mounts)
        return search->tightest;
    /* "id parent device group mount-point options... - type source options" */
    for (char line[LINE_ROOM]; fgets(line, sizeof line, mounts);) {
        char *tail = strstr(line, " - cgroup");
        if (!tail)
            continue;
        bool unified = strncmp(tail, " - cgroup2 ", strlen(" - cgroup2 ")) == 0;
        if (!unified && !lists(strrchr(tail, ' ') + 1, search->controller))
            continue;
        char *rest = line;
        char *fields[5];
        for (size_t i = 0; i < 5; i++)
            fields[i] = strsep(&rest, " ");
        if (rest)
            search_below_mount(search, unescape(fields[3]), unescape(fields[4]), unified);
    }
    fclose(mounts);
    return search->tightest;
}

double cpu_quota(const char *root) {
    return find_quota(&(struct search){.root = root, .controller = "cpu", .amount_in = cores_in})
        .amount;
}

struct quota memory_quota(const char *root) {
    return find_quota(
        &(struct search){.root = root, .controller = "memory", .amount_in = bytes_in});
}

/* Lines of memory.stat are a name and a number. */
size_t memory_taken(const struct quota *quota) {
    FILE *file = open_in(quota->folder, "memory.stat");
    size_t taken = 0;
    for (char line[128]; file && fgets(line, sizeof line, file);) {
        char *number = line;
        const char *name = strsep(&number, " ");
        if (number && (strcmp(name, quota->is_unified ? "anon" : "total_rss") == 0 ||
                       strcmp(name, quota->is_unified ? "shmem" : "total_shmem") == 0))
            taken += strtoull(number, NULL, 10);
    }
    if (file)
        fclose(file);
    return taken;
}
