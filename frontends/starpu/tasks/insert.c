#include "tasks/insert.h"

#include "base/contexts.h"
#include "tasks/build.h"
#include "tasks/submit.h"

enum {
    MOST_OPERANDS = 32,
    VALUE_ROOM = 1024
};

struct parser {
    size_t count, value_bytes;
    int value_count;
    bool frees_cl_arg;
    struct descriptor *descriptor;
    char values[VALUE_ROOM];
};

/* This and the functions after it return false if the list needs the slow path. A mode of 0 means
 * the codelet's. */
static inline bool add_operand(struct parser *parser, data_record *handle, unsigned mode) {
    const struct starpu_codelet *cl = parser->descriptor->cl;
    size_t index = parser->count++;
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
    parser->descriptor->operands[index] = (struct operand){.handle = handle, .mode = mode};
    return true;
}

/* Packs a value in the format of values.c. The common sizes are constants, so that their copies are
 * inlined. */
static inline bool add_value(struct parser *parser, const void *value, size_t size) {
    if (!value || size > VALUE_ROOM || parser->value_bytes + sizeof size + size > VALUE_ROOM)
        return false;
    char *place = parser->values + parser->value_bytes;
    memcpy(place, &size, sizeof size);
    if (size == 4)
        memcpy(place + sizeof size, value, 4);
    else if (size == 8)
        memcpy(place + sizeof size, value, 8);
    else
        memcpy(place + sizeof size, value, size);
    parser->value_bytes += sizeof size + size;
    parser->value_count++;
    return true;
}

static bool add_array(struct parser *parser, int keyword, va_list *list) {
    void *array = va_arg(*list, void *);
    int count = va_arg(*list, int);
    const struct starpu_data_descr *descrs = array;
    bool fits = count >= 0;
    for (int i = 0; fits && i < count; i++)
        fits = keyword == STARPU_DATA_ARRAY ? add_operand(parser, ((data_record **)array)[i], 0)
                                            : add_operand(parser, descrs[i].handle, descrs[i].mode);
    return fits;
}

static bool add_option(struct parser *parser, int keyword, va_list *list) {
    struct descriptor *descriptor = parser->descriptor;
    switch (keyword) {
    case STARPU_DATA_ARRAY:
    case STARPU_DATA_MODE_ARRAY: return add_array(parser, keyword, list);
    case STARPU_NONE: (void)va_arg(*list, data_record *); return true;
    case STARPU_PRIORITY: descriptor->priority = va_arg(*list, int); return true;
    case STARPU_NAME: descriptor->name = va_arg(*list, const char *); return true;
    case STARPU_FLOPS: descriptor->flops = va_arg(*list, double); return true;
    case STARPU_CALLBACK: return !va_arg(*list, void (*)(void *));
    case STARPU_EXECUTE_ON_WORKER: return va_arg(*list, int) == -1;
    case STARPU_TASK_SYNCHRONOUS:
    case STARPU_POSSIBLY_PARALLEL: return va_arg(*list, int) == 0;
    case STARPU_CL_ARGS:
    case STARPU_CL_ARGS_NFREE:
        parser->frees_cl_arg = keyword == STARPU_CL_ARGS;
        descriptor->cl_arg = va_arg(*list, void *);
        descriptor->cl_arg_size = va_arg(*list, size_t);
        return true;
    default: return false;
    }
}

static inline bool read_list(struct parser *parser, va_list *list) {
    for (int keyword; (keyword = va_arg(*list, int));) {
        bool is_usual;
        if (is_mode(keyword) && keyword != STARPU_NONE) {
            is_usual = add_operand(parser, va_arg(*list, data_record *), (unsigned)keyword);
        } else if (keyword == STARPU_VALUE) {
            const void *value = va_arg(*list, const void *);
            is_usual = add_value(parser, value, va_arg(*list, size_t));
        } else {
            is_usual = add_option(parser, keyword, list);
        }
        if (!is_usual)
            return false;
    }
    int wanted = parser->descriptor->cl->nbuffers;
    return (wanted == STARPU_VARIABLE_NBUFFERS || parser->count == (size_t)wanted) &&
           !(parser->value_count && parser->descriptor->cl_arg);
}

static void free_cl_arg(void *cl_arg, rigel_status status) {
    (void)status;
    free(cl_arg);
}

static inline int submit_parsed(call_site site, struct parser *parser) {
    struct descriptor *descriptor = parser->descriptor;
    struct placement placement;
    rigel_task task = {
        .arg = {descriptor, sizeof *descriptor + parser->count * sizeof(struct operand)}};
    if (parser->value_count) {
        memcpy(parser->values, &parser->value_count, sizeof parser->value_count);
        memcpy(&descriptor->operands[parser->count], parser->values, parser->value_bytes);
        descriptor->has_values = true;
        descriptor->cl_arg_size = parser->value_bytes;
        task.arg.size += parser->value_bytes;
    } else if (parser->frees_cl_arg) {
        task.callback = free_cl_arg;
        task.callback_arg = descriptor->cl_arg;
    }
    int error = place_task(site, descriptor->cl, NULL, THREADS_CONTEXT, &placement);
    if (likely(!error))
        error = submit_descriptor(site, &task, placement, descriptor, parser->count);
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
        struct descriptor descriptor;
        char room[sizeof(struct descriptor) + MOST_OPERANDS * sizeof(struct operand) + VALUE_ROOM];
    } storage;
    storage.descriptor = (struct descriptor){.cl = cl};
    struct parser parser; /* an initialiser would clear the values too */
    parser.count = 0;
    parser.value_bytes = sizeof parser.value_count;
    parser.value_count = 0;
    parser.frees_cl_arg = false;
    parser.descriptor = &storage.descriptor;

    va_list copy;
    va_copy(copy, list);
    bool is_usual = read_list(&parser, &copy);
    va_end(copy);
    return likely(is_usual) ? submit_parsed(site, &parser) : build_and_submit(site, cl, list);
}
