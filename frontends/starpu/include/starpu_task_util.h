/* Making a task from a list of arguments. */
#include <starpu.h>

#ifndef RIGEL_STARPU_TASK_UTIL_H
#define RIGEL_STARPU_TASK_UTIL_H

STARPU_RIGEL_BEGIN

/* The list after the codelet holds access modes, each followed by a handle, and these keywords,
 * each followed by what its comment says. It ends with 0. An argument for a callback, and that of
 * STARPU_CL_ARGS, is freed with the task unless the keyword ends in _NFREE. */
#define STARPU_MODE_SHIFT 17
#define STARPU_VALUE (1 << STARPU_MODE_SHIFT)                  /* pointer, size_t */
#define STARPU_CALLBACK (2 << STARPU_MODE_SHIFT)               /* function */
#define STARPU_CALLBACK_WITH_ARG (3 << STARPU_MODE_SHIFT)      /* function, pointer */
#define STARPU_CALLBACK_ARG (4 << STARPU_MODE_SHIFT)           /* pointer */
#define STARPU_PRIORITY (5 << STARPU_MODE_SHIFT)               /* int */
#define STARPU_EXECUTE_ON_NODE (6 << STARPU_MODE_SHIFT)        /* int; for MPI */
#define STARPU_EXECUTE_ON_DATA (7 << STARPU_MODE_SHIFT)        /* handle; for MPI */
#define STARPU_DATA_ARRAY (8 << STARPU_MODE_SHIFT)             /* handles, int */
#define STARPU_DATA_MODE_ARRAY (9 << STARPU_MODE_SHIFT)        /* starpu_data_descr array, int */
#define STARPU_TAG (10 << STARPU_MODE_SHIFT)                   /* starpu_tag_t */
#define STARPU_HYPERVISOR_TAG (11 << STARPU_MODE_SHIFT)        /* int */
#define STARPU_FLOPS (12 << STARPU_MODE_SHIFT)                 /* double */
#define STARPU_SCHED_CTX (13 << STARPU_MODE_SHIFT)             /* unsigned */
#define STARPU_PROLOGUE_CALLBACK (14 << STARPU_MODE_SHIFT)     /* function */
#define STARPU_PROLOGUE_CALLBACK_ARG (15 << STARPU_MODE_SHIFT) /* pointer */
#define STARPU_PROLOGUE_CALLBACK_POP (16 << STARPU_MODE_SHIFT) /* function */
#define STARPU_PROLOGUE_CALLBACK_POP_ARG (17 << STARPU_MODE_SHIFT) /* pointer */
#define STARPU_EXECUTE_ON_WORKER (18 << STARPU_MODE_SHIFT)         /* int; -1 for any */
#define STARPU_EXECUTE_WHERE (19 << STARPU_MODE_SHIFT)             /* unsigned long long */
#define STARPU_TAG_ONLY (20 << STARPU_MODE_SHIFT)                  /* starpu_tag_t, as a label */
#define STARPU_POSSIBLY_PARALLEL (21 << STARPU_MODE_SHIFT)         /* unsigned */
#define STARPU_WORKER_ORDER (22 << STARPU_MODE_SHIFT)              /* unsigned */
#define STARPU_NODE_SELECTION_POLICY (23 << STARPU_MODE_SHIFT)     /* int; for MPI */
#define STARPU_NAME (24 << STARPU_MODE_SHIFT)                      /* string */
#define STARPU_CL_ARGS (25 << STARPU_MODE_SHIFT)                   /* pointer, size_t */
#define STARPU_CL_ARGS_NFREE (26 << STARPU_MODE_SHIFT)             /* pointer, size_t */
#define STARPU_TASK_DEPS_ARRAY (27 << STARPU_MODE_SHIFT)           /* unsigned, tasks */
#define STARPU_TASK_COLOR (28 << STARPU_MODE_SHIFT)                /* int */
#define STARPU_HANDLES_SEQUENTIAL_CONSISTENCY (29 << STARPU_MODE_SHIFT) /* unsigned char array */
#define STARPU_TASK_SYNCHRONOUS (30 << STARPU_MODE_SHIFT)               /* int */
#define STARPU_TASK_END_DEPS_ARRAY (31 << STARPU_MODE_SHIFT)            /* unsigned, tasks */
#define STARPU_TASK_END_DEP (32 << STARPU_MODE_SHIFT)                   /* int */
#define STARPU_TASK_WORKERIDS (33 << STARPU_MODE_SHIFT)              /* unsigned, uint32_t array */
#define STARPU_SEQUENTIAL_CONSISTENCY (34 << STARPU_MODE_SHIFT)      /* unsigned */
#define STARPU_TASK_PROFILING_INFO (35 << STARPU_MODE_SHIFT)         /* pointer */
#define STARPU_TASK_NO_SUBMITORDER (36 << STARPU_MODE_SHIFT)         /* unsigned */
#define STARPU_CALLBACK_ARG_NFREE (37 << STARPU_MODE_SHIFT)          /* pointer */
#define STARPU_CALLBACK_WITH_ARG_NFREE (38 << STARPU_MODE_SHIFT)     /* function, pointer */
#define STARPU_PROLOGUE_CALLBACK_ARG_NFREE (39 << STARPU_MODE_SHIFT) /* pointer */
#define STARPU_PROLOGUE_CALLBACK_POP_ARG_NFREE (40 << STARPU_MODE_SHIFT) /* pointer */
#define STARPU_TASK_SCHED_DATA (41 << STARPU_MODE_SHIFT)                 /* pointer */
#define STARPU_TASK_FILE (42 << STARPU_MODE_SHIFT)                       /* string */
#define STARPU_TASK_LINE (43 << STARPU_MODE_SHIFT)                       /* int */
#define STARPU_EPILOGUE_CALLBACK (44 << STARPU_MODE_SHIFT)               /* function */
#define STARPU_EPILOGUE_CALLBACK_ARG (45 << STARPU_MODE_SHIFT)           /* pointer */
#define STARPU_SHIFTED_MODE_MAX (46 << STARPU_MODE_SHIFT)

STARPU_RIGEL_SITED(int, starpu_task_insert, struct starpu_codelet *cl, ...);
#define starpu_task_insert(...) STARPU_RIGEL_CALL(starpu_task_insert, __VA_ARGS__)
int starpu_insert_task(struct starpu_codelet *cl, ...);
#define starpu_insert_task(...) \
    starpu_task_insert_at(STARPU_RIGEL_HERE("starpu_insert_task"), __VA_ARGS__)

/* These fill a task and do not submit it. After an error they give NULL and -EINVAL. */
STARPU_RIGEL_SITED(struct starpu_task *, starpu_task_build, struct starpu_codelet *cl, ...);
#define starpu_task_build(...) STARPU_RIGEL_CALL(starpu_task_build, __VA_ARGS__)
STARPU_RIGEL_SITED(int, starpu_task_set, struct starpu_task *task, struct starpu_codelet *cl, ...);
#define starpu_task_set(...) STARPU_RIGEL_CALL(starpu_task_set, __VA_ARGS__)
/* starpu_task_set, for a library whose own function takes such a list. */
int starpu_rigel_task_vset(starpu_rigel_site site, struct starpu_task *task,
                           struct starpu_codelet *cl, va_list list);

/* For filling a task's handles step by step. Both counters start at 0. */
void starpu_task_insert_data_make_room(struct starpu_codelet *cl, struct starpu_task *task,
                                       int *allocated, int count, int more);
void starpu_task_insert_data_process_arg(struct starpu_codelet *cl, struct starpu_task *task,
                                         int *allocated, int *count, int mode,
                                         starpu_data_handle_t handle);
void starpu_task_insert_data_process_array_arg(struct starpu_codelet *cl, struct starpu_task *task,
                                               int *allocated, int *count, int more,
                                               starpu_data_handle_t *handles);
void starpu_task_insert_data_process_mode_array_arg(struct starpu_codelet *cl,
                                                    struct starpu_task *task, int *allocated,
                                                    int *count, int more,
                                                    struct starpu_data_descr *descrs);

/* ---- Packed values: an int count, then a size_t and the bytes of each, with no padding ---------
 */

void starpu_codelet_pack_args(void **buffer, size_t *size, ...);
/* A NULL destination ends the list early. The second call packs the rest into `rest`. */
void starpu_codelet_unpack_args(void *cl_arg, ...);
void starpu_codelet_unpack_args_and_copyleft(void *cl_arg, void *rest, size_t room, ...);

struct starpu_codelet_pack_arg_data {
    char *arg_buffer;
    size_t arg_buffer_size;
    size_t arg_buffer_used;
    size_t current_offset;
    int nargs;
};

void starpu_codelet_pack_arg_init(struct starpu_codelet_pack_arg_data *state);
void starpu_codelet_pack_arg(struct starpu_codelet_pack_arg_data *state, const void *value,
                             size_t size);
void starpu_codelet_pack_arg_fini(struct starpu_codelet_pack_arg_data *state, void **cl_arg,
                                  size_t *size);

/* Of the next value, unpack makes a copy, dup a copy from malloc, and pick a pointer. */
void starpu_codelet_unpack_arg_init(struct starpu_codelet_pack_arg_data *state, void *cl_arg,
                                    size_t size);
void starpu_codelet_unpack_arg(struct starpu_codelet_pack_arg_data *state, void *value,
                               size_t size);
void starpu_codelet_dup_arg(struct starpu_codelet_pack_arg_data *state, void **value, size_t *size);
void starpu_codelet_pick_arg(struct starpu_codelet_pack_arg_data *state, void **value,
                             size_t *size);
void starpu_codelet_unpack_discard_arg(struct starpu_codelet_pack_arg_data *state);
void starpu_codelet_unpack_arg_fini(struct starpu_codelet_pack_arg_data *state);

STARPU_RIGEL_END

#endif
