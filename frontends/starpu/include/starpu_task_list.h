/* Lists of tasks, linked through their own prev and next. */
#include <starpu.h>

#ifndef RIGEL_STARPU_TASK_LIST_H
#define RIGEL_STARPU_TASK_LIST_H

STARPU_RIGEL_BEGIN

struct starpu_task_list {
    struct starpu_task *head;
    struct starpu_task *tail;
};

void starpu_task_list_init(struct starpu_task_list *list);
void starpu_task_list_push_front(struct starpu_task_list *list, struct starpu_task *task);
void starpu_task_list_push_back(struct starpu_task_list *list, struct starpu_task *task);
void starpu_task_list_erase(struct starpu_task_list *list, struct starpu_task *task);
struct starpu_task *starpu_task_list_pop_front(struct starpu_task_list *list);
struct starpu_task *starpu_task_list_pop_back(struct starpu_task_list *list);
struct starpu_task *starpu_task_list_front(const struct starpu_task_list *list);
struct starpu_task *starpu_task_list_back(const struct starpu_task_list *list);
int starpu_task_list_empty(const struct starpu_task_list *list);
struct starpu_task *starpu_task_list_begin(const struct starpu_task_list *list);
struct starpu_task *starpu_task_list_end(const struct starpu_task_list *list);
struct starpu_task *starpu_task_list_next(const struct starpu_task *task);

STARPU_RIGEL_END

#endif
