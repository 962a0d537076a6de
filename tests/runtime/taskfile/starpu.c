/* Usage: starpu SCENE. As program.c, for StarPU. Its functions cannot fail, so step 7 aborts. */
#include <starpu.h>

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct job {
    long step; /* so that there is no padding, which might pass for an address */
    const char *text;
};

static void step_on(void **buffers, long step, const char *text) {
    int *cells = (int *)STARPU_MATRIX_GET_PTR(buffers[0]);
    const int *weights = (int *)STARPU_VECTOR_GET_PTR(buffers[1]);
    struct starpu_task *task = starpu_task_get_current();
    unsigned digest = (unsigned)*text + STARPU_VECTOR_GET_NX(buffers[2]) +
                      (unsigned)starpu_vector_get_nx(task->handles[1]) * strlen(task->cl->name);
    for (size_t y = 0; y < STARPU_MATRIX_GET_NY(buffers[0]); y++) {
        for (size_t x = 0; x < STARPU_MATRIX_GET_NX(buffers[0]); x++) {
            int *cell = &cells[y * STARPU_MATRIX_GET_LD(buffers[0]) + x];
            digest = digest * 1000003U + (unsigned)(*cell + weights[x]);
            *cell = (int)(digest % 1000);
        }
    }
    if (step != 7)
        return;
    fprintf(stderr, "digest %08x\n", digest);
    abort();
}

static void with_values(void **buffers, void *arg) {
    char flag;
    struct job job;
    starpu_codelet_unpack_args(arg, &flag, &job);
    step_on(buffers, flag == 'N' ? job.step : 0, job.text);
}

static void with_struct(void **buffers, void *arg) {
    const struct job *job = arg;
    step_on(buffers, job->step, job->text);
}

static void with_number(void **buffers, void *arg) {
    step_on(buffers, (intptr_t)arg, "number");
}

static void submit(const char *scene, int step, starpu_data_handle_t *handles) {
    static struct starpu_codelet codelet = {
        .name = "step", .nbuffers = 3, .modes = {STARPU_RW, STARPU_R, STARPU_SCRATCH}};
    struct job job = {step, &"abcdefghijk"[step]};
    if (strcmp(scene, "values") == 0) {
        codelet.cpu_funcs[0] = with_values;
        starpu_task_insert(&codelet, STARPU_DATA_ARRAY, handles, 3, STARPU_VALUE, "N", (size_t)1,
                           STARPU_VALUE, &job, sizeof job, 0);
        return;
    }
    bool is_struct = strcmp(scene, "struct") == 0;
    struct starpu_task *task = starpu_task_create();
    codelet.cpu_funcs[0] = is_struct ? with_struct : with_number;
    task->cl = &codelet;
    task->cl_arg =
        is_struct ? memcpy(malloc(sizeof job), &job, sizeof job) : (void *)(intptr_t)step;
    task->cl_arg_size = is_struct ? sizeof job : 0;
    task->cl_arg_free = is_struct;
    memcpy(task->handles, handles, 3 * sizeof *handles);
    if (starpu_task_submit(task))
        abort();
}

int main(int count, char **words) {
    static int cells[6][8], weights[8] = {3, 1, 4, 1, 5, 9, 2, 6};
    starpu_data_handle_t handles[3];
    if (count < 2 || starpu_init(NULL))
        return 3;
    starpu_matrix_data_register(&handles[0], STARPU_MAIN_RAM, (uintptr_t)cells, 8, 5, 6,
                                sizeof(int));
    starpu_vector_data_register(&handles[1], STARPU_MAIN_RAM, (uintptr_t)weights, 8, sizeof(int));
    starpu_vector_data_register(&handles[2], -1, 0, 17, sizeof(int));
    starpu_pause();
    for (int step = 1; step <= 10; step++)
        submit(words[1], step, handles);
    starpu_resume();
    starpu_task_wait_for_all();
    starpu_shutdown();
}
