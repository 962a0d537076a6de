#ifndef RIGEL_STARPU_DATA_UNREGISTER_H
#define RIGEL_STARPU_DATA_UNREGISTER_H

#include "data/handle.h"

void handle_note_bypass(data_record *handle, rigel_event end);
void handle_await_bypasses(call_site site, data_record *handle);

/* Waits for the handle's tasks, and for those that they submit on it. Rigel refuses such tasks once
 * the end of a handle or a view is in the order. */
void handle_drain(call_site site, data_record *handle);

#endif
