#ifndef RIGEL_STARPU_TASKS_CODELET_TABLE_H
#define RIGEL_STARPU_TASKS_CODELET_TABLE_H

#include "base/loaded.h"
#include "tasks/codelet.h"

struct codelet_key {
    starpu_cpu_func_t cpu, cuda;
    const char *name;
    bool is_settled, is_ours;
};

const struct codelet_record *codelet_intern(const struct codelet_key *key);

/* From here on, functions at the library's addresses count as new ones. */
void codelets_forget(struct loaded_library library);

#endif
