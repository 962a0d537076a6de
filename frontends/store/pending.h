/* The saves that have not ended yet. Any thread. */
#ifndef RIGEL_STORE_PENDING_H
#define RIGEL_STORE_PENDING_H

#include <rigel.h>

struct pending {
    char *path;
    rigel_event done;
    struct pending *older, *newer;
};

void pending_add(struct pending *save);
void pending_remove(struct pending *save);

/* Waits until no save to `path` is pending; NULL stands for any path. It fails only if it cannot
 * wait, since the failure of such a save is reported in other ways. */
rigel_status pending_wait(const char *path, const char *file, int line);

#endif
