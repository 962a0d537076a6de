/* What librigel-starpumpi needs of this library. It is not installed, and may change. */
#ifndef RIGEL_STARPU_HOOKS_H
#define RIGEL_STARPU_HOOKS_H

#include "data/annex.h"

#include <rigel.h>
#include <starpu.h>

/* Prints a report in the layer's form. */
void starpu_rigel_report(starpu_rigel_site site, const char *text);
/* The site with strings that outlive the caller's library. */
starpu_rigel_site starpu_rigel_keep_site(starpu_rigel_site site);
/* Ends the program after a report, or after `message` if that is not NULL. */
_Noreturn void starpu_rigel_die(const char *message);

/* ---- Lists of arguments ---------------------------------------------------------------------- */

/* The receiver of what a list says about data and ranks. */
struct starpu_rigel_survey {
    void (*add)(struct starpu_rigel_survey *survey, starpu_data_handle_t handle, unsigned mode);
    int rank;   /* these two keep their value unless the list has the keyword */
    int policy; /* STARPU_NODE_SELECTION_POLICY */
    bool follows_data;
    starpu_data_handle_t data; /* STARPU_EXECUTE_ON_DATA */
};

/* Reads the list, with no other effect. Each of these gives 0 or a negative errno. */
int starpu_rigel_survey(starpu_rigel_site site, const struct starpu_codelet *cl, va_list list,
                        struct starpu_rigel_survey *survey);
int starpu_rigel_task_vinsert(starpu_rigel_site site, struct starpu_codelet *cl, va_list list);

/* Submits the task as an insert would, and has it destroyed. */
int starpu_rigel_submit_built(starpu_rigel_site site, struct starpu_task *task);

/* ---- Handles --------------------------------------------------------------------------------- */

struct starpu_rigel_insight {
    rigel_handle rigel; /* to write through it, get it from starpu_rigel_handle */
    bool is_managed;
    bool has_reduction;
    struct starpu_rigel_annex *_Atomic *annex;
};

/* Ends the program if the handle is NULL or has ended. */
struct starpu_rigel_insight starpu_rigel_look_into(starpu_rigel_site site,
                                                   starpu_data_handle_t handle);

/* Gives the host's interface memory. False, and Rigel's message, if there is none. */
bool starpu_rigel_furnish_host(starpu_data_handle_t handle);

/* These submit the handle's reduction codelets: see tasks/reduction.h. */
int starpu_rigel_clear(starpu_rigel_site site, starpu_data_handle_t handle);
int starpu_rigel_merge(starpu_rigel_site site, starpu_data_handle_t result,
                       starpu_data_handle_t contribution);

#endif
