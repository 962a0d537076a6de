/* Which rank runs a task. */
#ifndef RIGEL_STARPU_MPI_PLACEMENT_H
#define RIGEL_STARPU_MPI_PLACEMENT_H

#include "records.h"

enum {
    FEW_HANDLES = 16
};

struct placement {
    struct starpu_rigel_survey survey;
    call_site site;
    const struct group *group;
    int rank; /* NOT_SET if the task does not concern this rank; may be STARPU_MPI_PER_NODE */
    struct starpu_data_descr *descrs; /* scratch space has the mode STARPU_SCRATCH alone */
    int count, room;
    struct starpu_data_descr few[FEW_HANDLES];
};

/* Reads a list of arguments, and leaves it as it was. */
void placement_open(struct placement *placement, call_site site, MPI_Comm comm,
                    const struct starpu_codelet *cl, va_list list);
void placement_close(struct placement *placement);

static inline bool runs_here(const struct placement *placement) {
    return placement->rank == placement->group->me || placement->rank == STARPU_MPI_PER_NODE;
}

#endif
