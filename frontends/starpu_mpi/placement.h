/* Chooses the rank that runs a task: the one that the program names, or else the owner of what the
 * task writes, or else the one that a policy picks.
 *
 * Each rank chooses by itself, on the thread that inserts the task. A rank that passes NULL for a
 * handle that the choice depends on gets NOT_SET. The table of policies is atomic, and has no lock.
 */
#ifndef RIGEL_STARPU_MPI_PLACEMENT_H
#define RIGEL_STARPU_MPI_PLACEMENT_H

#include "records.h"

enum {
    FEW_HANDLES = 16
};

struct placement {
    /* This receives what the task's arguments say, and must come first. */
    struct starpu_rigel_arguments arguments;
    call_site site;
    const struct group *group;
    int rank; /* NOT_SET if the task does not concern this rank; may be STARPU_MPI_PER_NODE */
    struct starpu_data_descr *descrs; /* scratch space has the mode STARPU_SCRATCH alone */
    int count, room;
    struct starpu_data_descr few[FEW_HANDLES];
};

/* Reads the task's arguments, without consuming `list`, and chooses the rank. */
void placement_open(struct placement *placement, call_site site, MPI_Comm comm,
                    const struct starpu_codelet *cl, va_list list);
void placement_close(struct placement *placement);

static inline bool runs_here(const struct placement *placement) {
    return placement->rank == placement->group->me || placement->rank == STARPU_MPI_PER_NODE;
}

#endif
