/* Turns the program's tasks into nodes of the graph, or into steps of its recording. For any thread
 * inside a public call, with no lock held. Every check comes before the node is inserted, so a task
 * that is refused leaves only implicit tasks behind. */
#ifndef RIGEL_API_SUBMIT_H
#define RIGEL_API_SUBMIT_H

#include "graph/prepare.h"

/* What only Rigel's own tasks may ask for; see struct task_extra. */
struct privileges {
    void (*finalize)(const struct task *task);
    bool falls_back;
};

/* While Rigel runs under RIGEL_RUN_TASK, this sees each task before it is admitted, and may change
 * the request or never return. `call` has the task's argument, context and count. */
extern void (*submit_interceptor)(struct codelet *codelet, const rigel_call *call,
                                  struct request *request);

/* `privileges` may be NULL. */
rigel_status submit_task(const rigel_task *task, struct site site,
                         const struct privileges *privileges);
/* Finds or makes the record of a codelet, whose size is `header_size` unless it gives its own. */
rigel_status submit_intern(const rigel_codelet *given, size_t header_size,
                           struct codelet **codelet);
rigel_status submit_discard(rigel_handle handle, struct site site);

/* A hint, a discard or an unregister that nobody waits for. `device` is a prefetch's. */
rigel_status submit_internal(enum task_kind kind, rigel_access access, struct device *device,
                             const char *call, struct site site);

#endif
