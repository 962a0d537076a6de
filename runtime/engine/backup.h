/* The old contents of what a task updates on a device, kept on the host during its probation. For
 * the device's own thread. A status means that the device failed. */
#ifndef RIGEL_ENGINE_BACKUP_H
#define RIGEL_ENGINE_BACKUP_H

#include "graph/task.h"

struct backup;

/* Sets `*cause` if memory runs out. Whatever happens, `*backup` is to be freed. */
rigel_status backup_take(const struct task *task, struct device *device, struct backup **backup,
                         struct cause **cause);
rigel_status backup_restore(const struct backup *backup);
void backup_free(struct backup *backup);

#endif
