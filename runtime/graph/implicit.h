/* Inserts the implicit tasks that some accesses need before them: those of sharing.h and
 * relatives.h, and the switches to and from an opaque view (see data/view.h). None of these changes
 * what the program reads, so they may stay even if the access is then refused. They do delay later
 * accesses, so a call that would rather fail than wait asks implicit_meets_obstacle first.
 *
 * The submitting thread does all of this under the graph lock, and sched/internal_tasks.c runs the
 * nodes. */
#ifndef RIGEL_GRAPH_IMPLICIT_H
#define RIGEL_GRAPH_IMPLICIT_H

#include "data/view.h"
#include "graph/relatives.h"

/* Inserts what must precede an access in that mode. */
rigel_status implicit_for_access(struct implicit_tasks *implicit, struct handle *handle,
                                 unsigned mode);

/* Calls `test` for each handle on which a read or a write of `handle` would wait, with the mode
 * that it would wait in, until `test` returns true. Inserts nothing. */
bool implicit_meets_obstacle(const struct handle *handle, unsigned mode, obstacle_test *test,
                             void *context);

/* How much of the handle is written once all that is submitted has run, and its pieces and partial
 * results are brought back. If memory runs out, that is taken to be all of it; an access is then
 * refused by implicit_for_access. */
enum contents handle_contents(const struct handle *handle);

/* Puts everything into the handle's own order: its partial results, and all uses of its pieces. */
rigel_status implicit_for_end(struct implicit_tasks *implicit, struct handle *handle);

/* Unlinks the view, and inserts the node that destroys it. */
rigel_status implicit_end_view(struct implicit_tasks *implicit, struct view *view);

#endif
