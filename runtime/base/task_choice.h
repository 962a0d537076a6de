/* The value of RIGEL_SAVE_TASK, which chooses tasks as in "solve@17", and the spelling of codelets'
 * names there. graph/identity.h says what the numbers count. No state. */
#ifndef RIGEL_BASE_TASK_CHOICE_H
#define RIGEL_BASE_TASK_CHOICE_H

#include "base/text.h"

#include <rigel.h>

/* A codelet's name, reduced to what needs no quotes in a shell and suits the name of a file. */
struct spelling {
    char chars[64];
};

struct spelling spelling_of(const char *name);

/* One item of the list: NAME[+NAMESAKE][@FIRST[-LAST]]. */
struct task_choice {
    struct spelling name;
    uint64_t namesake;    /* which of the codelets with that name, from 1; 0 for all */
    uint64_t first, last; /* the tasks' numbers, from 1; both are 0 for all tasks */
};

struct task_choices {
    char *folder; /* for the files: empty, or with its last slash; NULL if the setting is off */
    struct task_choice *at;
    size_t count;
};

/* Parses "[FOLDER/]ITEM,ITEM,...". Whatever this returns, task_choices_free must follow. */
rigel_status task_choices_parse(char *text, struct task_choices *choices);
void task_choices_free(struct task_choices *choices);

/* Whether some item has the name of that codelet. */
bool task_choices_mention(const struct task_choices *choices, const char *codelet_name);

/* Whether the item asks for exactly one task. */
static inline bool task_choice_is_single(const struct task_choice *choice) {
    return choice->first != 0 && choice->first == choice->last;
}

/* The item, as it is written in the setting. */
struct phrase task_choice_text(const struct task_choice *choice);

#endif
