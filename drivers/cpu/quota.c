#include "cpu/quota.h"

#include <limits.h>
#include <stdbool.h>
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
static double quota_in(const char *folder, bool unified) {
    long long quota[2], period[2];
    read_numbers(folder, unified ? "cpu.max" : "cpu.cfs_quota_us", quota);
    if (!unified) {
        read_numbers(folder, "cpu.cfs_period_us", period);
        quota[1] = period[0];
    }
    return quota[0] > 0 && quota[1] > 0 ? (double)quota[0] / (double)quota[1] : 0;
}

static double tighter(double a, double b) {
    return a > 0 && (b <= 0 || a < b) ? a : b;
}

static bool lists_cpu(char *names) {
    for (const char *name; (name = strsep(&names, ",\n"));)
        if (strcmp(name, "cpu") == 0)
            return true;
    return false;
}

/* Lines of /proc/self/cgroup are "id:controllers:path", with no controllers in version 2. */
static bool find_own_group(const char *root, bool unified, char *path) {
    FILE *file = open_in(root, "proc/self/cgroup");
    bool found = false;
    char line[PATH_MAX];
    while (file && !found && fgets(line, sizeof line, file)) {
        char *rest = line;
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":");
        found = rest && (unified ? !*controllers : lists_cpu(controllers));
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

static double quota_below_mount(const char *root, const char *mounted_group,
                                const char *mount_point, bool unified) {
    char group[PATH_MAX], folder[LINE_ROOM];
    if (!find_own_group(root, unified, group))
        return 0;
    const char *below = way_down(mounted_group, group);
    if (!below ||
        snprintf(folder, sizeof folder, "%s%s%s", root, mount_point, below) >= (int)sizeof folder)
        return 0;
    char *top = folder + strlen(root) + strlen(mount_point);
    double quota = quota_in(folder, unified);
    for (char *slash; (slash = strrchr(top, '/'));) {
        *slash = '\0';
        quota = tighter(quota, quota_in(folder, unified));
    }
    return quota;
}

double cpu_quota(const char *root) {
    FILE *mounts = open_in(root, "proc/self/mountinfo");
    if (!mounts)
        return 0;
    double quota = 0;
    /* "id parent device group mount-point options... - type source options" */
    for (char line[LINE_ROOM]; fgets(line, sizeof line, mounts);) {
        char *tail = strstr(line, " - cgroup");
        if (!tail)
            continue;
        bool unified = strncmp(tail, " - cgroup2 ", strlen(" - cgroup2 ")) == 0;
        if (!unified && !lists_cpu(strrchr(tail, ' ') + 1))
            continue;
        char *rest = line;
        char *fields[5];
        for (size_t i = 0; i < 5; i++)
            fields[i] = strsep(&rest, " ");
        if (rest)
            quota = tighter(
                quota, quota_below_mount(root, unescape(fields[3]), unescape(fields[4]), unified));
    }
    fclose(mounts);
    return quota;
}
