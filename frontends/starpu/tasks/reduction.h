/* STARPU_REDUX through Rigel's own reductions, with a few shared partial results. That needs a
 * plain handle, and reduction codelets with CPU functions. For other handles, submit.c gives each
 * access a temporary handle.
 *
 * Submitting threads set this up, without a lock. Rigel calls the functions on whichever thread
 * starts or merges a partial result. */
#ifndef RIGEL_STARPU_TASKS_REDUCTION_H
#define RIGEL_STARPU_TASKS_REDUCTION_H

#include "data/handle.h"

/* Whether the handle has both reduction codelets, and their library is still loaded. */
bool reduction_has_methods(const data_record *handle);

/* Gives Rigel the functions of the handle's reduction codelets. False if Rigel cannot use them, or
 * was given others before. */
bool reduction_make_native(call_site site, data_record *handle);

#endif
