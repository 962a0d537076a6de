#ifndef RIGEL_STARPU_TAGS_H
#define RIGEL_STARPU_TAGS_H

#include "tasks/milestone.h"

/* These two need the milestones' lock. The first adds what the task must wait for, and gives the
 * event that its end must signal, if any. */
rigel_event tag_take(call_site site, struct starpu_task *task, bool is_repeated,
                     struct events *after);
void tag_forget_task(starpu_tag_t id, const struct starpu_task *task);

void tag_declare_list(call_site site, starpu_tag_t id, unsigned count, va_list list);

void tags_close(void);

#endif
