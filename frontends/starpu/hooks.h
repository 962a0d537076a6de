/* The private interface that librigel-starpumpi uses. It is not installed, and may change with each
 * release.
 *
 * These are thin wrappers with no state. Each runs on its caller's thread, under the rules of the
 * function that it wraps. */
#ifndef RIGEL_STARPU_HOOKS_H
#define RIGEL_STARPU_HOOKS_H

#include "base/call_site.h"
#include "data/attachment.h"

#include <rigel.h>
#include <starpu.h>

/* Prints a report in the layer's form. */
void starpu_rigel_report(starpu_rigel_site site, const char *text);
/* The site with strings that outlive the caller's library. */
starpu_rigel_site starpu_rigel_keep_site(starpu_rigel_site site);

/* Whether this thread is submitting a task that runs nowhere, and so touches none of its data. */
bool starpu_rigel_submits_nowhere(void);

/* ---- Lists of arguments ---------------------------------------------------------------------- */

/* Collects what a list of arguments says about data and ranks, so that StarPU-MPI can choose the
 * rank that runs the task. `add` is called for each handle. */
struct starpu_rigel_arguments {
    void (*add)(struct starpu_rigel_arguments *arguments, starpu_data_handle_t handle,
                unsigned mode);
    int rank;   /* this and `policy` stay as they are unless the list sets them */
    int policy; /* STARPU_NODE_SELECTION_POLICY */
    bool follows_data;
    starpu_data_handle_t data; /* STARPU_EXECUTE_ON_DATA */
};

/* Reads the list, with no other effect. This and the next two give 0 or a negative errno. */
int starpu_rigel_read_arguments(starpu_rigel_site site, const struct starpu_codelet *cl,
                                va_list list, struct starpu_rigel_arguments *arguments);
int starpu_rigel_task_vinsert(starpu_rigel_site site, struct starpu_codelet *cl, va_list list);

/* Submits the task as an insert would, and has it destroyed. */
int starpu_rigel_submit_built(starpu_rigel_site site, struct starpu_task *task);

/* ---- Handles --------------------------------------------------------------------------------- */

/* What StarPU-MPI needs to know of a handle. */
struct starpu_rigel_handle_info {
    rigel_handle rigel; /* to write through it, get it from starpu_rigel_handle */
    bool is_managed;
    bool has_reduction;
    struct starpu_rigel_attachment *_Atomic *attachment;
};

/* Ends the program if the handle is NULL or has ended. */
struct starpu_rigel_handle_info starpu_rigel_get_handle_info(starpu_rigel_site site,
                                                             starpu_data_handle_t handle);

/* Allocates the handle's memory on the host, if it has none. False, with Rigel's message, if that
 * fails. */
bool starpu_rigel_allocate_on_host(starpu_data_handle_t handle);

/* These submit the handle's reduction codelets: the one that initialises, and the one that
 * merges. */
int starpu_rigel_clear(starpu_rigel_site site, starpu_data_handle_t handle);
int starpu_rigel_merge(starpu_rigel_site site, starpu_data_handle_t result,
                       starpu_data_handle_t contribution);

#endif
