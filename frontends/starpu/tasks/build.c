#include "tasks/build.h"

typedef void callback(void *arg);

struct builder {
    call_site site;
    struct starpu_task *task;
    struct starpu_codelet *cl;
    int allocated, count;
    struct starpu_codelet_pack_arg_data values;
};

/* ---- Handles --------------------------------------------------------------------------------- */

void starpu_task_insert_data_make_room(struct starpu_codelet *cl, struct starpu_task *task,
                                       int *allocated, int count, int more) {
    if (count + more <= STARPU_MAX(*allocated, STARPU_NMAXBUFS))
        return;
    size_t room = 2 * (size_t)(count + more);
    bool has_own_modes = cl->nbuffers == STARPU_VARIABLE_NBUFFERS || !cl->dyn_modes;
    task->dyn_handles = reallocate(task->dyn_handles, room, sizeof *task->dyn_handles);
    if (has_own_modes)
        task->dyn_modes = reallocate(task->dyn_modes, room, sizeof *task->dyn_modes);
    for (int i = 0; !*allocated && i < count; i++) {
        task->dyn_handles[i] = task->handles[i];
        if (has_own_modes)
            task->dyn_modes[i] =
                cl->nbuffers == STARPU_VARIABLE_NBUFFERS ? task->modes[i] : cl->modes[i];
    }
    *allocated = (int)room;
}

/* A mode of 0 means the codelet's. If the codelet has none at this index, the first task to give
 * one sets it. */
static int add_handle(struct builder *builder, starpu_data_handle_t handle, unsigned mode) {
    struct starpu_task *task = builder->task;
    struct starpu_codelet *cl = builder->cl;
    if (!cl)
        return refuse(builder->site, EINVAL, "a task without a codelet takes no handles");
    bool is_variable = cl->nbuffers == STARPU_VARIABLE_NBUFFERS;
    if (!is_variable && builder->count >= cl->nbuffers)
        return refuse(builder->site, EINVAL,
                      "there are more handles than the codelet's nbuffers, %d", cl->nbuffers);
    starpu_task_insert_data_make_room(cl, task, &builder->allocated, builder->count, 1);
    int index = builder->count++;
    STARPU_TASK_SET_HANDLE(task, handle, index);
    if (is_variable || task->dyn_modes) {
        bool is_declared = index < STARPU_NMAXBUFS || cl->dyn_modes;
        (task->dyn_modes ? task->dyn_modes : task->modes)[index] =
            mode || !is_declared ? mode : STARPU_CODELET_GET_MODE(cl, index);
        return 0;
    }
    unsigned declared = STARPU_CODELET_GET_MODE(cl, index);
    if (!declared)
        STARPU_CODELET_SET_MODE(cl, mode, index);
    const unsigned meaningful = STARPU_RW | STARPU_SCRATCH | STARPU_REDUX;
    if (declared && mode && ((local_mode(declared) ^ local_mode(mode)) & meaningful))
        return refuse(builder->site, EINVAL,
                      "handle %d has the mode %#x here, and %#x in the codelet's modes", index,
                      mode, declared);
    return 0;
}

static int add_handles(struct builder *builder, starpu_data_handle_t *handles,
                       const struct starpu_data_descr *descrs, int count) {
    int error = count < 0 ? refuse(builder->site, EINVAL, "an array has %d handles", count) : 0;
    for (int i = 0; !error && i < count; i++)
        error = handles ? add_handle(builder, handles[i], 0)
                        : add_handle(builder, descrs[i].handle, descrs[i].mode);
    return error;
}

static void process(call_site site, struct starpu_codelet *cl, struct starpu_task *task,
                    int *allocated, int *count, starpu_data_handle_t *handles,
                    const struct starpu_data_descr *descrs, int more) {
    struct builder builder = {site, task, cl, *allocated, *count, {0}};
    die_if(add_handles(&builder, handles, descrs, more));
    *allocated = builder.allocated;
    *count = builder.count;
}

void starpu_task_insert_data_process_arg(struct starpu_codelet *cl, struct starpu_task *task,
                                         int *allocated, int *count, int mode,
                                         starpu_data_handle_t handle) {
    struct starpu_data_descr one = {handle, (enum starpu_data_access_mode)mode};
    process(UNSITED, cl, task, allocated, count, NULL, &one, 1);
}

void starpu_task_insert_data_process_array_arg(struct starpu_codelet *cl, struct starpu_task *task,
                                               int *allocated, int *count, int more,
                                               starpu_data_handle_t *handles) {
    process(UNSITED, cl, task, allocated, count, handles, NULL, more);
}

void starpu_task_insert_data_process_mode_array_arg(struct starpu_codelet *cl,
                                                    struct starpu_task *task, int *allocated,
                                                    int *count, int more,
                                                    struct starpu_data_descr *descrs) {
    process(UNSITED, cl, task, allocated, count, NULL, descrs, more);
}

/* ---- Keywords. The first two functions return false for one that is not theirs --------------- */

static bool set_callback(struct starpu_task *task, int keyword, va_list *list) {
    switch (keyword) {
    case STARPU_CALLBACK: task->callback_func = va_arg(*list, callback *); break;
    case STARPU_CALLBACK_WITH_ARG:
    case STARPU_CALLBACK_WITH_ARG_NFREE:
        task->callback_func = va_arg(*list, callback *);
        task->callback_arg = va_arg(*list, void *);
        task->callback_arg_free = keyword == STARPU_CALLBACK_WITH_ARG;
        break;
    case STARPU_CALLBACK_ARG:
    case STARPU_CALLBACK_ARG_NFREE:
        task->callback_arg = va_arg(*list, void *);
        task->callback_arg_free = keyword == STARPU_CALLBACK_ARG;
        break;
    case STARPU_PROLOGUE_CALLBACK: task->prologue_callback_func = va_arg(*list, callback *); break;
    case STARPU_PROLOGUE_CALLBACK_ARG:
    case STARPU_PROLOGUE_CALLBACK_ARG_NFREE:
        task->prologue_callback_arg = va_arg(*list, void *);
        task->prologue_callback_arg_free = keyword == STARPU_PROLOGUE_CALLBACK_ARG;
        break;
    case STARPU_PROLOGUE_CALLBACK_POP:
        task->prologue_callback_pop_func = va_arg(*list, callback *);
        break;
    case STARPU_PROLOGUE_CALLBACK_POP_ARG:
    case STARPU_PROLOGUE_CALLBACK_POP_ARG_NFREE:
        task->prologue_callback_pop_arg = va_arg(*list, void *);
        task->prologue_callback_pop_arg_free = keyword == STARPU_PROLOGUE_CALLBACK_POP_ARG;
        break;
    case STARPU_EPILOGUE_CALLBACK: task->epilogue_callback_func = va_arg(*list, callback *); break;
    case STARPU_EPILOGUE_CALLBACK_ARG:
        task->epilogue_callback_arg = va_arg(*list, void *);
        task->epilogue_callback_arg_free = 1;
        break;
    default: return false;
    }
    return true;
}

static bool set_field(struct starpu_task *task, int keyword, va_list *list) {
    switch (keyword) {
    case STARPU_PRIORITY: task->priority = va_arg(*list, int); break;
    case STARPU_NAME: task->name = va_arg(*list, const char *); break;
    case STARPU_FLOPS: task->flops = va_arg(*list, double); break;
    case STARPU_TASK_COLOR: task->color = va_arg(*list, unsigned); break;
    case STARPU_TASK_FILE: task->file = va_arg(*list, const char *); break;
    case STARPU_TASK_LINE: task->line = va_arg(*list, int); break;
    case STARPU_HYPERVISOR_TAG: task->hypervisor_tag = va_arg(*list, int); break;
    case STARPU_SCHED_CTX: task->sched_ctx = va_arg(*list, unsigned); break;
    case STARPU_TASK_SCHED_DATA: task->sched_data = va_arg(*list, void *); break;
    case STARPU_WORKER_ORDER: task->workerorder = va_arg(*list, unsigned); break;
    case STARPU_POSSIBLY_PARALLEL: task->possibly_parallel = va_arg(*list, unsigned); break;
    case STARPU_TASK_SYNCHRONOUS: task->synchronous = va_arg(*list, int) != 0; break;
    case STARPU_TASK_NO_SUBMITORDER: task->no_submitorder = va_arg(*list, int) != 0; break;
    case STARPU_EXECUTE_WHERE: task->where = (int32_t)va_arg(*list, unsigned long long); break;
    case STARPU_TASK_PROFILING_INFO: task->profiling_info = va_arg(*list, void *); break;
    case STARPU_SEQUENTIAL_CONSISTENCY:
        task->sequential_consistency = va_arg(*list, int) != 0;
        break;
    case STARPU_HANDLES_SEQUENTIAL_CONSISTENCY:
        task->handles_sequential_consistency = va_arg(*list, unsigned char *);
        break;
    case STARPU_TAG:
    case STARPU_TAG_ONLY:
        task->tag_id = va_arg(*list, starpu_tag_t);
        task->use_tag = task->use_tag || keyword == STARPU_TAG;
        break;
    case STARPU_EXECUTE_ON_WORKER:
        task->workerid = va_arg(*list, unsigned);
        task->execute_on_a_specific_worker = task->workerid != (unsigned)-1;
        break;
    case STARPU_TASK_WORKERIDS:
        task->workerids_len = va_arg(*list, unsigned);
        task->workerids = va_arg(*list, uint32_t *);
        break;
    case STARPU_CL_ARGS:
    case STARPU_CL_ARGS_NFREE:
        task->cl_arg = va_arg(*list, void *);
        task->cl_arg_size = va_arg(*list, size_t);
        task->cl_arg_free = keyword == STARPU_CL_ARGS;
        break;
    default: return false;
    }
    return true;
}

static int refuse_keyword(call_site site, int keyword) {
    return refuse(site, EINVAL, "%#x is no access mode and no keyword; does the list end with 0?",
                  (unsigned)keyword);
}

static int take(struct builder *builder, int keyword, va_list *list) {
    call_site site = builder->site;
    struct starpu_task *task = builder->task;
    /* NOLINTNEXTLINE(bugprone-branch-clone): the types differ */
    if (keyword == STARPU_NONE || keyword == STARPU_EXECUTE_ON_DATA) {
        (void)va_arg(*list, starpu_data_handle_t);
    } else if (keyword == STARPU_EXECUTE_ON_NODE || keyword == STARPU_NODE_SELECTION_POLICY) {
        (void)va_arg(*list, int);
    } else if (is_mode(keyword)) {
        return add_handle(builder, va_arg(*list, starpu_data_handle_t), (unsigned)keyword);
    } else if (keyword == STARPU_DATA_ARRAY || keyword == STARPU_DATA_MODE_ARRAY) {
        void *array = va_arg(*list, void *);
        return add_handles(builder, keyword == STARPU_DATA_ARRAY ? array : NULL, array,
                           va_arg(*list, int));
    } else if (keyword == STARPU_VALUE) {
        const void *value = va_arg(*list, const void *);
        starpu_codelet_pack_arg(&builder->values, value, va_arg(*list, size_t));
    } else if (keyword == STARPU_TASK_DEPS_ARRAY || keyword == STARPU_TASK_END_DEPS_ARRAY) {
        unsigned count = va_arg(*list, unsigned);
        (keyword == STARPU_TASK_DEPS_ARRAY ? starpu_task_declare_deps_array_at
                                           : starpu_task_declare_end_deps_array_at)(
            site, task, count, va_arg(*list, struct starpu_task **));
    } else if (keyword == STARPU_TASK_END_DEP) {
        starpu_task_end_dep_add_at(site, task, va_arg(*list, int));
    } else if (!set_field(task, keyword, list) && !set_callback(task, keyword, list)) {
        return refuse_keyword(site, keyword);
    }
    return 0;
}

static int finish(struct builder *builder) {
    struct starpu_task *task = builder->task;
    const struct starpu_codelet *cl = builder->cl;
    if (cl && cl->nbuffers == STARPU_VARIABLE_NBUFFERS)
        task->nbuffers = builder->count;
    else if (cl && builder->count != cl->nbuffers)
        return refuse(builder->site, EINVAL,
                      "there are %d handles, and the codelet's nbuffers is %d", builder->count,
                      cl->nbuffers);
    if (!builder->values.nargs)
        return 0;
    if (task->cl_arg)
        return refuse(builder->site, EINVAL, "STARPU_VALUE cannot be used beside another cl_arg");
    starpu_codelet_pack_arg_fini(&builder->values, &task->cl_arg, &task->cl_arg_size);
    task->cl_arg_free = 1;
    return 0;
}

int starpu_rigel_task_vset(call_site site, struct starpu_task *task, struct starpu_codelet *cl,
                           va_list list) {
    if (!task)
        return refuse(site, EINVAL, "the task is NULL");
    struct builder builder = {.site = site, .task = task, .cl = cl};
    starpu_codelet_pack_arg_init(&builder.values);
    task->cl = cl;
    int error = 0;
    va_list copy;
    va_copy(copy, list);
    for (int keyword; !error && (keyword = va_arg(copy, int));)
        error = take(&builder, keyword, &copy);
    va_end(copy);
    if (error || (error = finish(&builder)))
        free(builder.values.arg_buffer);
    return error;
}

struct starpu_task *build_list(call_site site, struct starpu_codelet *cl, va_list list) {
    struct starpu_task *task = starpu_task_create();
    if (starpu_rigel_task_vset(site, task, cl, list) == 0)
        return task;
    starpu_task_destroy(task);
    return NULL;
}

int skip_keyword(call_site site, int keyword, va_list *list) {
    struct starpu_task unused;
    unused.use_tag = false; /* the one field that is read */
    /* NOLINTBEGIN(bugprone-branch-clone): the types differ */
    if (keyword == STARPU_NONE) {
        (void)va_arg(*list, starpu_data_handle_t);
    } else if (keyword == STARPU_TASK_END_DEP) {
        (void)va_arg(*list, int);
    } else if (keyword == STARPU_VALUE) {
        (void)va_arg(*list, const void *);
        (void)va_arg(*list, size_t);
    } else if (keyword == STARPU_TASK_DEPS_ARRAY || keyword == STARPU_TASK_END_DEPS_ARRAY) {
        (void)va_arg(*list, unsigned);
        (void)va_arg(*list, struct starpu_task **);
    } else if (!set_field(&unused, keyword, list) && !set_callback(&unused, keyword, list)) {
        return refuse_keyword(site, keyword);
    }
    /* NOLINTEND(bugprone-branch-clone) */
    return 0;
}
