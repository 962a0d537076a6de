#include "plugin.h"

#define INT_AT(index) (*(int *)STARPU_VARIABLE_GET_PTR(buffers[index]))
#define BODY(name) \
    void name(void *buffers[] STARPU_ATTRIBUTE_UNUSED, void *cl_arg STARPU_ATTRIBUTE_UNUSED)

static BODY(clear) {
    INT_AT(0) = 0;
}

static BODY(add) {
    INT_AT(0) += INT_AT(1);
}

static BODY(add_one) {
    INT_AT(0)++;
}

static void reduce(starpu_data_handle_t variable) {
    static struct starpu_codelet clear_cl = {.cpu_funcs = {clear}}, add_cl = {.cpu_funcs = {add}};
    static struct starpu_codelet cl = {.cpu_funcs = {add_one}, .nbuffers = 1};
    starpu_data_set_reduction_methods(variable, &add_cl, &clear_cl);
    STARPU_ASSERT(starpu_task_insert(&cl, STARPU_REDUX, variable, 0) == 0);
    STARPU_ASSERT(starpu_task_wait_for_all() == 0);
}

static int whole_program(void) {
    int x = 41;
    starpu_data_handle_t variable;
    STARPU_ASSERT(starpu_init(NULL) == 0);
    starpu_variable_data_register(&variable, STARPU_MAIN_RAM, (uintptr_t)&x, sizeof x);
    reduce(variable);
    starpu_data_unregister(variable);
    starpu_shutdown();
    return x != 42;
}

static void declare_dependency(starpu_tag_t tag, starpu_tag_t after) {
    starpu_tag_declare_deps(tag, 1, after);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): tasks write it */
static starpu_data_handle_t register_own(int *value) {
    static struct starpu_data_interface_ops ops;
    struct starpu_variable_interface variable = {STARPU_VARIABLE_INTERFACE_ID, (uintptr_t)value,
                                                 .elemsize = sizeof *value};
    starpu_data_handle_t handle;
    ops = starpu_interface_variable_ops;
    starpu_data_register(&handle, STARPU_MAIN_RAM, &variable, &ops);
    return handle;
}

#ifndef FAILING
#define FAILING fails_before
#endif

BODY(FAILING);
BODY(FAILING) {
    STARPU_CUBLAS_REPORT_ERROR(13);
}

static struct starpu_codelet failing = {.cpu_funcs = {FAILING}};

const struct plugin plugin = {whole_program, declare_dependency, register_own, reduce, &failing};
