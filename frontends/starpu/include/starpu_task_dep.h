/* Dependencies that data does not give. They may name a task or a tag that is yet to come. */
#include <starpu.h>

#ifndef RIGEL_STARPU_TASK_DEP_H
#define RIGEL_STARPU_TASK_DEP_H

STARPU_RIGEL_BEGIN

/* Declare these before submitting the task. They hold again each time that it is submitted. */
STARPU_RIGEL_SITED(void, starpu_task_declare_deps, struct starpu_task *task, unsigned count, ...);
#define starpu_task_declare_deps(...) STARPU_RIGEL_CALL(starpu_task_declare_deps, __VA_ARGS__)
STARPU_RIGEL_SITED(void, starpu_task_declare_deps_array, struct starpu_task *task, unsigned count,
                   struct starpu_task *after[]);
#define starpu_task_declare_deps_array(...) \
    STARPU_RIGEL_CALL(starpu_task_declare_deps_array, __VA_ARGS__)

/* These delay the end of a task, and not its start. */
STARPU_RIGEL_SITED(void, starpu_task_declare_end_deps, struct starpu_task *task, unsigned count,
                   ...);
#define starpu_task_declare_end_deps(...) \
    STARPU_RIGEL_CALL(starpu_task_declare_end_deps, __VA_ARGS__)
STARPU_RIGEL_SITED(void, starpu_task_declare_end_deps_array, struct starpu_task *task,
                   unsigned count, struct starpu_task *after[]);
#define starpu_task_declare_end_deps_array(...) \
    STARPU_RIGEL_CALL(starpu_task_declare_end_deps_array, __VA_ARGS__)
STARPU_RIGEL_SITED(void, starpu_task_end_dep_add, struct starpu_task *task, int count);
#define starpu_task_end_dep_add(...) STARPU_RIGEL_CALL(starpu_task_end_dep_add, __VA_ARGS__)
STARPU_RIGEL_SITED(void, starpu_task_end_dep_release, struct starpu_task *task);
#define starpu_task_end_dep_release(...) STARPU_RIGEL_CALL(starpu_task_end_dep_release, __VA_ARGS__)

/* The variable arguments must have the type starpu_tag_t. */
STARPU_RIGEL_SITED(void, starpu_tag_declare_deps, starpu_tag_t tag, unsigned count, ...);
#define starpu_tag_declare_deps(...) STARPU_RIGEL_CALL(starpu_tag_declare_deps, __VA_ARGS__)
STARPU_RIGEL_SITED(void, starpu_tag_declare_deps_array, starpu_tag_t tag, unsigned count,
                   starpu_tag_t *after);
#define starpu_tag_declare_deps_array(...) \
    STARPU_RIGEL_CALL(starpu_tag_declare_deps_array, __VA_ARGS__)
STARPU_RIGEL_SITED(int, starpu_tag_wait, starpu_tag_t tag);
#define starpu_tag_wait(...) STARPU_RIGEL_CALL(starpu_tag_wait, __VA_ARGS__)
STARPU_RIGEL_SITED(int, starpu_tag_wait_array, unsigned count, starpu_tag_t *tags);
#define starpu_tag_wait_array(...) STARPU_RIGEL_CALL(starpu_tag_wait_array, __VA_ARGS__)

/* A tag stays finished until it is restarted or removed. */
STARPU_RIGEL_SITED(void, starpu_tag_notify_from_apps, starpu_tag_t tag);
#define starpu_tag_notify_from_apps(...) STARPU_RIGEL_CALL(starpu_tag_notify_from_apps, __VA_ARGS__)
STARPU_RIGEL_SITED(void, starpu_tag_notify_restart_from_apps, starpu_tag_t tag);
#define starpu_tag_notify_restart_from_apps(...) \
    STARPU_RIGEL_CALL(starpu_tag_notify_restart_from_apps, __VA_ARGS__)
void starpu_tag_restart(starpu_tag_t tag);
void starpu_tag_remove(starpu_tag_t tag);
struct starpu_task *starpu_tag_get_task(starpu_tag_t tag);

STARPU_RIGEL_END

#endif
