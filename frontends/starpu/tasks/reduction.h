/* STARPU_REDUX through Rigel's own reductions: tasks share a few partial results, and Rigel makes
 * tasks of the handle's reduction codelets to start and merge those where they are. That needs a
 * plain handle. For others, submit.c gives each access a temporary handle.
 *
 * Submitting threads set this up, without a lock. The bodies are in body.h. */
#ifndef RIGEL_STARPU_TASKS_REDUCTION_H
#define RIGEL_STARPU_TASKS_REDUCTION_H

#include "data/handle.h"

/* Whether the handle has both reduction codelets, and their library is still loaded. */
bool reduction_has_methods(const data_record *handle);

/* Gives Rigel the handle's reduction codelets. False if Rigel cannot use them, or was given others
 * before. */
bool reduction_make_native(call_site site, data_record *handle);

#endif
