#include "graph/identity.h"

#include "base/settings.h"
#include "trace/output.h"

#include <inttypes.h>

static bool is_internal(const struct codelet *codelet) {
    return codelet_is_rigels(codelet) || (codelet->key.packing && !codelet->packing.pack);
}

/* Older records follow along `next`, which never changes, so the walk needs no lock. */
uint64_t identity_namesake(struct codelet *codelet) {
    uint64_t place = load_relaxed(&codelet->namesake);
    if (place)
        return place;
    struct spelling name = spelling_of(codelet->key.name);
    for (const struct codelet *other = codelet; other; other = other->next)
        place += !is_internal(other) && strcmp(spelling_of(other->key.name).chars, name.chars) == 0;
    store_relaxed(&codelet->namesake, place);
    return place;
}

bool identity_matches(const struct task_choice *choice, struct codelet *codelet) {
    return !is_internal(codelet) &&
           strcmp(choice->name.chars, spelling_of(codelet->key.name).chars) == 0 &&
           (!choice->namesake || choice->namesake == identity_namesake(codelet));
}

bool identity_is_programs(const struct task *task) {
    return task->kind == TASK_BODY && !is_internal(task->codelet) &&
           !(task->special && task->extra.is_implicit);
}

static struct task_choice choice_of(const struct task *task) {
    uint64_t number = task->special ? task->extra.number : 0;
    return (struct task_choice){spelling_of(task->codelet->key.name),
                                identity_namesake(task->codelet), number, number};
}

struct phrase identity_file_name(const struct task *task) {
    struct task_choice choice = choice_of(task);
    struct phrase name = task_choice_text(&choice);
    if (!choice.first)
        name = phrase_of("%s.%" PRIu64, name.chars, load_relaxed(&task->serial));
    int rank = output_rank();
    return rank < 0 ? phrase_of("%s.task", name.chars)
                    : phrase_of("%s.rank%d.task", name.chars, rank);
}

void suspects_add(struct suspects *suspects, const struct task *task) {
    if (!identity_is_programs(task))
        return;
    if (task->special && load_relaxed(&task->extra.has_file))
        suspects->saved = task;
    struct task_choice added = choice_of(task), *known = suspects->choices;
    while (known < suspects->choices + suspects->count &&
           !(known->namesake == added.namesake && strcmp(known->name.chars, added.name.chars) == 0))
        known++;
    if (known < suspects->choices + suspects->count) {
        known->first = MIN(known->first, added.first);
        known->last = known->first ? MAX(known->last, added.last) : 0;
    } else if (suspects->count < COUNT_OF(suspects->choices)) {
        suspects->choices[suspects->count++] = added;
    }
}

void suspects_add_hint(const struct suspects *suspects, struct text *text) {
    if (settings.run_task || suspects->count == 0)
        return;
    bool is_one = suspects->count == 1 && suspects->choices->first == suspects->choices->last;
    text_add(text, "\n  to run %s alone", is_one ? "it" : "the culprit");
    if (suspects->saved) {
        text_add(text, ": RIGEL_RUN_TASK=%s%s", settings.save_task.folder,
                 identity_file_name(suspects->saved).chars);
        return;
    }
    text_add(text, ", first save it: RIGEL_SAVE_TASK=");
    for (size_t i = 0; i < suspects->count; i++)
        text_add(text, "%s%s", i ? "," : "", task_choice_text(&suspects->choices[i]).chars);
}

struct text identity_hint(const struct task *task) {
    struct suspects suspects = {0};
    struct text text = {0};
    suspects_add(&suspects, task);
    suspects_add_hint(&suspects, &text);
    return text;
}
