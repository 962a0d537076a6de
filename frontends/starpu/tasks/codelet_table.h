/* The table of Rigel's codelets, with one for each pair of functions and name. Programs edit their
 * starpu_codelets and reuse their addresses, so a record is found by contents.
 *
 * Every submit looks one up, on any thread, without a lock. A record is never freed, since Rigel
 * may still have it as a context. */
#ifndef RIGEL_STARPU_TASKS_CODELET_TABLE_H
#define RIGEL_STARPU_TASKS_CODELET_TABLE_H

#include "base/loaded.h"
#include "tasks/codelet.h"

struct codelet_key {
    starpu_cpu_func_t cpu, cuda;
    const char *name;
    bool is_settled, is_ours; /* see rigel_codelet.settled and CODELET_IS_OURS */
    int cores;                /* see rigel_codelet.cores */
};

/* Finds the record, or makes it. */
const struct codelet_record *codelet_intern(const struct codelet_key *key);

/* Takes the library's functions out of the table, so that later ones at the same addresses get new
 * records. */
void codelets_forget(struct loaded_library library);

#endif
