/* What a task does with its tag. */
#ifndef RIGEL_STARPU_TAGS_H
#define RIGEL_STARPU_TAGS_H

#include "tasks/milestone.h"

/* These three need the milestones' lock. The first adds what the task must wait for, and gives the
 * event that its end must signal, if any. */
rigel_event tag_take(call_site site, struct starpu_task *task, bool is_repeated,
                     struct events *after);
/* The same for a task that regenerates. Its tag's round begins only at tag_finish, so the program
 * can still notify the tag, and so start a cycle that is submitted already. */
struct milestone *tag_take_loosely(struct starpu_task *task, struct events *after);
void tag_forget_task(starpu_tag_t id, const struct starpu_task *task);

/* Ends a round of what tag_take_loosely gave, and lets go of it. */
void tag_finish(call_site site, struct milestone *milestone, rigel_status status);

void tag_declare_list(call_site site, starpu_tag_t id, unsigned count, va_list list);

void tags_close(void);

#endif
