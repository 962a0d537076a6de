/* Waiting for the tasks of a handle, and then unregistering or invalidating it.
 *
 * Rigel does not wait for a task that bypasses a handle's order, and the handle must stay
 * registered and unpartitioned until that task ends. So each handle lists the ends of such tasks,
 * under its lock. The waits run on the program's threads, with no lock held. */
#ifndef RIGEL_STARPU_DATA_UNREGISTER_H
#define RIGEL_STARPU_DATA_UNREGISTER_H

#include "data/handle.h"

/* The first adds a task's end to that list, and the second waits until the list is empty. */
void handle_note_bypass(data_record *handle, rigel_event end);
void handle_await_bypasses(call_site site, data_record *handle);

/* Waits for the handle's tasks, and for those that they submit on it, and moves no data. Call it
 * before an unregister or a change of partition, after which Rigel would refuse those submits. */
void handle_drain(call_site site, data_record *handle);

#endif
