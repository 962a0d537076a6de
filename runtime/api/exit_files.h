/* A program that exits without rigel_shutdown still expects its results in its files, as it does of
 * stdio. This runs on the exiting thread, outside any other call of Rigel's. */
#ifndef RIGEL_API_EXIT_FILES_H
#define RIGEL_API_EXIT_FILES_H

#include <stdbool.h>

/* Unregisters the handles that may write a file, and warns of those that it has to leave. With
 * tasks pending it leaves them all, since an exit does not wait for tasks. */
void exit_files_write(bool has_pending_tasks);

#endif
