/* Tags: sync points that the program names by number. A tag has its own dependencies, and a task
 * that takes the tag waits for those and ends the tag's round.
 *
 * Any thread may call these. The sync points' lock protects all tags, and each function takes it
 * unless its comment says otherwise. */
#ifndef RIGEL_STARPU_TASKS_TAGS_H
#define RIGEL_STARPU_TASKS_TAGS_H

#include "tasks/sync_point.h"

/* One submission of a task with a tag. */
struct tag_use {
    starpu_tag_t id;
    uint64_t serial; /* 0 for a task without a tag */
};

/* The caller of these three has the sync points' lock. The first adds to `after` what the task must
 * wait for, and gives the event that its end must signal. That is zero if another task has begun
 * the tag's round. */
rigel_event tag_take(call_site site, struct starpu_task *task, bool is_repeated,
                     struct events *after, struct tag_use *use);
/* The same for a task that regenerates. Its tag's round begins only at tag_finish, so the program
 * can still notify the tag, and so start a cycle that is submitted already. */
struct sync_point *tag_take_regenerating(struct starpu_task *task, struct events *after,
                                         struct tag_use *use);
void tag_forget_task(starpu_tag_t id, const struct starpu_task *task);

/* A dependency that was declared after the task's submit, and has not been met. */
struct late_dependency {
    rigel_event event; /* zero if there is none */
    call_site site;
};

/* Finds the first such dependency. If there is none and `starts` is set, the task counts as started
 * from here on. */
struct late_dependency tag_find_late_dependency(struct tag_use use, bool starts);

/* Call after a wait for all tasks. The program knows that those have run, so any dependency that it
 * declares later is meant for later tasks. */
void tags_note_wait_for_all(void);

/* Ends a round of the sync point that tag_take_regenerating gave, and drops that reference. */
void tag_finish(call_site site, struct sync_point *sync_point, rigel_status status);

void tag_declare_list(call_site site, starpu_tag_t id, unsigned count, va_list list);

void tags_close(void);

#endif
