/* starpu_task_insert. The usual task goes from the list into a packet on the stack, with no
 * allocation, lock or starpu_task. Anything else, mistakes included, is left to build.c. */
#include "tasks/insert.h"

#include "tasks/submit.h"

enum {
    MOST_OPERANDS = 32,
    VALUE_ROOM = 1024
};

struct draft {
    size_t count, value_bytes;
    int value_count;
    bool frees_cl_arg;
    struct packet *packet;
    char values[VALUE_ROOM];
};

/* A mode of 0 is the codelet's. */
static inline bool add_operand(struct draft *draft, data_record *handle, unsigned mode) {
    const struct starpu_codelet *cl = draft->packet->cl;
    size_t index = draft->count++;
    if (cl->nbuffers != STARPU_VARIABLE_NBUFFERS) {
        if (index >= (size_t)cl->nbuffers || (index >= STARPU_NMAXBUFS && !cl->dyn_modes))
            return false;
        unsigned declared = STARPU_CODELET_GET_MODE(cl, index);
        if (!declared || (mode && mode != declared))
            return false;
        mode = declared;
    }
    if (index >= MOST_OPERANDS || !mode)
        return false;
    draft->packet->operands[index] = (struct operand){.handle = handle, .mode = mode};
    return true;
}

static inline bool add_value(struct draft *draft, const void *value, size_t size) {
    if (!value || size > VALUE_ROOM || draft->value_bytes + sizeof size + size > VALUE_ROOM)
        return false;
    char *place = draft->values + draft->value_bytes;
    memcpy(place, &size, sizeof size);
    if (size == 4)
        memcpy(place + sizeof size, value, 4);
    else if (size == 8)
        memcpy(place + sizeof size, value, 8);
    else
        memcpy(place + sizeof size, value, size);
    draft->value_bytes += sizeof size + size;
    draft->value_count++;
    return true;
}

static bool add_array(struct draft *draft, int keyword, va_list *list) {
    void *array = va_arg(*list, void *);
    int count = va_arg(*list, int);
    const struct starpu_data_descr *descrs = array;
    bool fits = count >= 0;
    for (int i = 0; fits && i < count; i++)
        fits = keyword == STARPU_DATA_ARRAY ? add_operand(draft, ((data_record **)array)[i], 0)
                                            : add_operand(draft, descrs[i].handle, descrs[i].mode);
    return fits;
}

static bool add_option(struct draft *draft, int keyword, va_list *list) {
    struct packet *packet = draft->packet;
    switch (keyword) {
    case STARPU_DATA_ARRAY:
    case STARPU_DATA_MODE_ARRAY: return add_array(draft, keyword, list);
    case STARPU_NONE: (void)va_arg(*list, data_record *); return true;
    case STARPU_PRIORITY: packet->priority = va_arg(*list, int); return true;
    case STARPU_NAME: packet->name = va_arg(*list, const char *); return true;
    case STARPU_FLOPS: packet->flops = va_arg(*list, double); return true;
    case STARPU_CALLBACK: return !va_arg(*list, void (*)(void *));
    case STARPU_EXECUTE_ON_WORKER: return va_arg(*list, int) == -1;
    case STARPU_TASK_SYNCHRONOUS:
    case STARPU_POSSIBLY_PARALLEL: return va_arg(*list, int) == 0;
    case STARPU_CL_ARGS:
    case STARPU_CL_ARGS_NFREE:
        draft->frees_cl_arg = keyword == STARPU_CL_ARGS;
        packet->cl_arg = va_arg(*list, void *);
        packet->cl_arg_size = va_arg(*list, size_t);
        return true;
    default: return false;
    }
}

static inline bool read_list(struct draft *draft, va_list *list) {
    for (int keyword; (keyword = va_arg(*list, int));) {
        bool is_usual;
        if (is_mode(keyword) && keyword != STARPU_NONE) {
            is_usual = add_operand(draft, va_arg(*list, data_record *), (unsigned)keyword);
        } else if (keyword == STARPU_VALUE) {
            const void *value = va_arg(*list, const void *);
            is_usual = add_value(draft, value, va_arg(*list, size_t));
        } else {
            is_usual = add_option(draft, keyword, list);
        }
        if (!is_usual)
            return false;
    }
    int wanted = draft->packet->cl->nbuffers;
    return (wanted == STARPU_VARIABLE_NBUFFERS || draft->count == (size_t)wanted) &&
           !(draft->value_count && draft->packet->cl_arg);
}

static void free_cl_arg(void *cl_arg, rigel_status status) {
    (void)status;
    free(cl_arg);
}

static inline int submit_draft(call_site site, struct draft *draft) {
    struct packet *packet = draft->packet;
    struct choice choice;
    rigel_task task = {.arg = {packet, sizeof *packet + draft->count * sizeof(struct operand)}};
    if (draft->value_count) {
        memcpy(draft->values, &draft->value_count, sizeof draft->value_count);
        memcpy(&packet->operands[draft->count], draft->values, draft->value_bytes);
        packet->has_values = true;
        packet->cl_arg_size = draft->value_bytes;
        task.arg.size += draft->value_bytes;
    } else if (draft->frees_cl_arg) {
        task.callback = free_cl_arg;
        task.callback_arg = packet->cl_arg;
    }
    int error = codelet_choose(site, packet->cl, NULL, &choice);
    if (likely(!error))
        error = submit_packet(site, &task, choice, packet, draft->count);
    if (unlikely(error))
        free(task.callback_arg);
    return error;
}

int submit_built(call_site site, struct starpu_task *task) {
    bool is_synchronous = task->synchronous;
    task->destroy = !is_synchronous;
    int error = starpu_task_submit_at(site, task);
    if (error || is_synchronous)
        starpu_task_destroy(task);
    return error;
}

static __attribute__((noinline)) int build_and_submit(call_site site, struct starpu_codelet *cl,
                                                      va_list list) {
    int error = check_up(site);
    struct starpu_task *task = error ? NULL : build_list(site, cl, list);
    return task ? submit_built(site, task) : -EINVAL;
}

int insert_list(call_site site, struct starpu_codelet *cl, va_list list) {
    if (unlikely(!layer_is_up() || !cl || cl->can_execute || cl->callback_func ||
                 cl->specific_nodes || codelet_runs_nowhere(cl, NULL)))
        return build_and_submit(site, cl, list);
    union {
        struct packet packet;
        char room[sizeof(struct packet) + MOST_OPERANDS * sizeof(struct operand) + VALUE_ROOM];
    } storage;
    storage.packet = (struct packet){.cl = cl};
    struct draft draft; /* an initialiser would clear the values too */
    draft.count = 0;
    draft.value_bytes = sizeof draft.value_count;
    draft.value_count = 0;
    draft.frees_cl_arg = false;
    draft.packet = &storage.packet;

    va_list copy;
    va_copy(copy, list);
    bool is_usual = read_list(&draft, &copy);
    va_end(copy);
    return likely(is_usual) ? submit_draft(site, &draft) : build_and_submit(site, cl, list);
}

int starpu_task_insert_at(call_site site, struct starpu_codelet *cl, ...) {
    va_list list;
    va_start(list, cl);
    int error = insert_list(site, cl, list);
    va_end(list);
    return error;
}
