/* STARPU_REDUX and STARPU_SCRATCH. Rigel's own modes serve plain data, if the host can merge it.
 * Otherwise each access gets a temporary handle, and tasks clear and merge that. */
#ifndef RIGEL_STARPU_TASKS_REDUCTION_H
#define RIGEL_STARPU_TASKS_REDUCTION_H

#include "data/handle.h"

/* Whether it was given both codelets, and they are still loaded. */
bool reduction_has_methods(const data_record *handle);

/* Gives Rigel the handle's methods, if it can use them and has had no others. */
bool reduction_make_native(call_site site, data_record *handle);

#endif
