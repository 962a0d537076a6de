/* A StarPU program with CUDA functions: `program SCENE`. It is linked with either build of
 * kernels.cu or both, since a GPU is judged by the whole executable. A scene checks its own results
 * and prints where its tasks ran. */
#define STARPU_USE_CUDA 1
#include "kernels.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdbool.h>

#define CHECK(condition) STARPU_ASSERT(condition)
#define OK(call) STARPU_ASSERT((call) == 0)

enum {
    LENGTH = 1 << 14,
    VECTORS = 8,
    ROUNDS = 4
};

extern const struct cuda_functions fitting __attribute__((weak)), unfitting __attribute__((weak));

static float values[VECTORS][LENGTH];
static starpu_data_handle_t vectors[VECTORS];
static atomic_int on_cpus, prologues;

static void scale_cpu(void *buffers[], void *cl_arg) {
    (void)cl_arg;
    for (unsigned i = 0; i < STARPU_VECTOR_GET_NX(buffers[0]); i++)
        ((float *)STARPU_VECTOR_GET_PTR(buffers[0]))[i] *= 2;
    on_cpus += starpu_worker_get_type(starpu_worker_get_id()) == STARPU_CPU_WORKER;
    starpu_usleep(1000); /* so that a GPU is always worth trying */
}

static struct starpu_codelet scaler(const char *name, starpu_cpu_func_t cpu,
                                    starpu_cuda_func_t cuda, char flags) {
    return (struct starpu_codelet){.cpu_funcs = {cpu},
                                   .cuda_funcs = {cuda},
                                   .cuda_flags = {flags},
                                   .nbuffers = 1,
                                   .modes = {STARPU_RW},
                                   .name = name};
}

static void register_vectors(void) {
    for (int v = 0; v < VECTORS; v++) {
        for (int i = 0; i < LENGTH; i++)
            values[v][i] = (float)(v + i);
        starpu_vector_data_register(&vectors[v], STARPU_MAIN_RAM, (uintptr_t)values[v], LENGTH,
                                    sizeof(float));
    }
}

static void check_vectors(int doublings) {
    for (int v = 0; v < VECTORS; v++) {
        starpu_data_unregister(vectors[v]);
        for (int i = 0; i < LENGTH; i++)
            CHECK(values[v][i] == (float)((v + i) << doublings));
    }
    printf("right, with %d tasks on the CPUs\n", on_cpus);
}

static void count_prologue(void *arg) {
    (void)arg;
    prologues++;
}

static void scale_all(struct starpu_codelet *first, struct starpu_codelet *second) {
    register_vectors();
    for (int round = 0; round < ROUNDS; round++) {
        for (int v = 0; v < VECTORS; v++) {
            OK(starpu_task_insert(first, STARPU_RW, vectors[v], STARPU_PROLOGUE_CALLBACK,
                                  count_prologue, 0));
            OK(starpu_task_insert(second, STARPU_RW, vectors[v], 0));
        }
    }
    check_vectors(2 * ROUNDS);
    CHECK(prologues == ROUNDS * VECTORS);
}

/* ---- The binary and the card ----------------------------------------------------------------- */

static void wrong_card(void) {
    struct starpu_codelet cl = scaler("scale", scale_cpu, unfitting.scale_async, STARPU_CUDA_ASYNC);
    scale_all(&cl, &cl);
}

static void mix(struct starpu_codelet misfit) {
    struct starpu_codelet fit = scaler("fit", NULL, fitting.scale_async, STARPU_CUDA_ASYNC);
    scale_all(&misfit, &fit);
}

static void mixed_unchecked(void) {
    mix(scaler("misfit", scale_cpu, unfitting.scale_async, STARPU_CUDA_ASYNC));
}

static void mixed_checked(void) {
    mix(scaler("misfit", scale_cpu, unfitting.scale_sync, 0));
}

/* ---- Launches -------------------------------------------------------------------------------- */

static void both_kinds(void) {
    struct starpu_codelet async = scaler("async", NULL, fitting.scale_async, STARPU_CUDA_ASYNC);
    struct starpu_codelet sync = scaler("sync", NULL, fitting.scale_sync, 0);
    scale_all(&async, &sync);
}

static void expect_finished(void *unused) {
    (void)unused;
    CHECK(fitting.has_scaled_late());
}

static void default_streams(void) {
    static void *streams[] = {(void *)1, (void *)2}; /* cudaStreamLegacy, cudaStreamPerThread */
    struct starpu_codelet late = scaler("late", NULL, fitting.scale_late, STARPU_CUDA_ASYNC);
    struct starpu_codelet local = scaler("local", NULL, fitting.scale_async, STARPU_CUDA_ASYNC);
    struct starpu_codelet host = scaler("host", scale_cpu, NULL, 0);
    register_vectors();
    for (int i = 0; i < ROUNDS * VECTORS; i++) {
        starpu_data_handle_t vector = vectors[i % VECTORS];
        int round = i / VECTORS;
        struct starpu_task *task = starpu_task_build(&late, STARPU_RW, vector, 0);
        task->cl_arg = &streams[round % 2];
        task->epilogue_callback_func = round < 2 ? NULL : expect_finished;
        OK(starpu_task_submit(task));
        OK(starpu_task_insert(i % 2 ? &local : &host, STARPU_RW, vector, 0));
    }
    check_vectors(2 * ROUNDS);
}

static void pinning(void) {
    CHECK(!fitting.is_pinned(values));
    OK(starpu_memory_pin(values, sizeof values));
    OK(starpu_memory_pin(values, sizeof values));
    CHECK(fitting.is_pinned(values));
    both_kinds();
    OK(starpu_memory_unpin(values, sizeof values));
    CHECK(!fitting.is_pinned(values));
    OK(starpu_memory_unpin(values, sizeof values));
}

static void refuse(starpu_cuda_func_t function) {
    struct starpu_codelet cl = scaler("refused", NULL, function, 0);
    register_vectors();
    OK(starpu_task_insert(&cl, STARPU_RW, vectors[0], 0));
    starpu_data_unregister(vectors[0]);
}

static void refused_unchecked(void) {
    refuse(fitting.refused_unchecked);
}

static void refused_checked(void) {
    refuse(fitting.refused_checked);
}

/* Found at run time, so that the other scenes need neither cuBLAS nor its header. */
struct cublasContext *starpu_cublas_get_local_handle(void);
struct cusolverDnContext *starpu_cusolverDn_get_local_handle(void);
static int (*sscal)(struct cublasContext *, int, const float *, float *, int);

static void scale_with_cublas(void *buffers[], void *cl_arg) {
    (void)cl_arg;
    int status = sscal(starpu_cublas_get_local_handle(), (int)STARPU_VECTOR_GET_NX(buffers[0]),
                       &(float){2}, (float *)STARPU_VECTOR_GET_PTR(buffers[0]), 1);
    if (status)
        STARPU_CUBLAS_REPORT_ERROR(status);
}

static void find_sscal(void) {
    char file[32];
    snprintf(file, sizeof file, "libcublas.so.%d", CUDART_VERSION / 1000);
    void *library = dlopen(file, RTLD_LAZY);
    STARPU_ASSERT_MSG(library, "%s", dlerror());
    sscal = dlsym(library, "cublasSscal_v2");
}

static void cublas(void) {
    find_sscal();
    struct starpu_codelet blas = scaler("blas", NULL, scale_with_cublas, STARPU_CUDA_ASYNC);
    struct starpu_codelet own = scaler("own", NULL, fitting.scale_async, STARPU_CUDA_ASYNC);
    starpu_cublas_init();
    scale_all(&blas, &own);
    starpu_cublas_shutdown();
}

static void libraries_on_the_main_thread(void) {
    find_sscal();
    starpu_cublas_init();
    struct cublasContext *handle = starpu_cublas_get_local_handle();
    CHECK(handle && handle == starpu_cublas_get_local_handle());
    CHECK(starpu_cusolverDn_get_local_handle());
    float value = 21, *on_gpu;
    OK(cudaMalloc((void **)&on_gpu, sizeof value));
    OK(cudaMemcpy(on_gpu, &value, sizeof value, cudaMemcpyHostToDevice));
    OK(sscal(handle, 1, &(float){2}, on_gpu, 1));
    OK(cudaMemcpy(&value, on_gpu, sizeof value, cudaMemcpyDeviceToHost));
    OK(cudaFree(on_gpu));
    CHECK(value == 42);
    starpu_cublas_shutdown();
    puts("right");
}

/* ---- Data ------------------------------------------------------------------------------------ */

static void partitions(void) {
    struct starpu_codelet gpu = scaler("gpu", NULL, fitting.scale_async, STARPU_CUDA_ASYNC);
    struct starpu_codelet cpu = scaler("cpu", scale_cpu, NULL, 0);
    struct starpu_data_filter thirds = {.filter_func = starpu_vector_filter_block, .nchildren = 3};
    register_vectors();
    for (int v = 0; v < VECTORS; v++) {
        starpu_data_handle_t pieces[3];
        starpu_data_partition_plan(vectors[v], &thirds, pieces);
        for (int round = 0; round < 2; round++) {
            OK(starpu_task_insert(&gpu, STARPU_RW, vectors[v], 0));
            for (int i = 0; i < 3; i++)
                OK(starpu_task_insert(i == round ? &cpu : &gpu, STARPU_RW, pieces[i], 0));
        }
        starpu_data_partition_clean(vectors[v], 3, pieces);
    }
    check_vectors(4);
}

static void clear_cpu(void *buffers[], void *cl_arg) {
    (void)cl_arg;
    *(float *)STARPU_VARIABLE_GET_PTR(buffers[0]) = 0;
}

static void add_cpu(void *buffers[], void *cl_arg) {
    (void)cl_arg;
    *(float *)STARPU_VARIABLE_GET_PTR(buffers[0]) += *(float *)STARPU_VARIABLE_GET_PTR(buffers[1]);
}

/* With CPU functions either side may merge, and without them the GPU does. */
static void reductions(void) {
    for (int on_host = 0; on_host < 2; on_host++) {
        struct starpu_codelet clear = {.cpu_funcs = {on_host ? clear_cpu : NULL},
                                       .cuda_funcs = {fitting.clear},
                                       .cuda_flags = {STARPU_CUDA_ASYNC},
                                       .nbuffers = 1};
        struct starpu_codelet merge = {.cpu_funcs = {on_host ? add_cpu : NULL},
                                       .cuda_funcs = {fitting.add},
                                       .cuda_flags = {STARPU_CUDA_ASYNC},
                                       .nbuffers = 2};
        struct starpu_codelet add = {
            .cuda_funcs = {fitting.add}, .cuda_flags = {STARPU_CUDA_ASYNC}, .nbuffers = 2};
        float sum = 5, term = 3;
        starpu_data_handle_t result, operand;
        starpu_variable_data_register(&result, STARPU_MAIN_RAM, (uintptr_t)&sum, sizeof sum);
        starpu_variable_data_register(&operand, STARPU_MAIN_RAM, (uintptr_t)&term, sizeof term);
        starpu_data_set_reduction_methods(result, &merge, &clear);
        for (int i = 0; i < 20; i++)
            OK(starpu_task_insert(&add, STARPU_REDUX, result, STARPU_R, operand, 0));
        starpu_data_unregister(result);
        starpu_data_unregister(operand);
        CHECK(sum == 65);
    }
    puts("right");
}

static void register_pair(starpu_data_handle_t handle, int home_node, void *given) {
    for (int node = 0; node < STARPU_MAXNODES; node++)
        *(struct pair *)starpu_data_get_interface_on_node(handle, node) =
            node == home_node ? *(struct pair *)given
                              : (struct pair){.count = ((struct pair *)given)->count};
}

static starpu_ssize_t allocate_pair(void *interface, unsigned node) {
    struct pair *pair = interface;
    for (int i = 0; i < 2; i++)
        CHECK(pair->halves[i] = (float *)starpu_malloc_on_node(node, pair->count * sizeof(float)));
    return (starpu_ssize_t)(2 * sizeof(float) * pair->count);
}

static void free_pair(void *interface, unsigned node) {
    struct pair *pair = interface;
    for (int i = 0; i < 2; i++)
        starpu_free_on_node(node, (uintptr_t)pair->halves[i], pair->count * sizeof(float));
}

static int copy_pair(void *from, unsigned from_node, void *to, unsigned to_node, void *async) {
    const struct pair *source = from, *target = to;
    for (int i = 0; i < 2; i++)
        starpu_interface_copy((uintptr_t)source->halves[i], 0, from_node,
                              (uintptr_t)target->halves[i], 0, to_node,
                              source->count * sizeof(float), async);
    return 0;
}

static int memcpy_pair(void *from, unsigned from_node, void *to, unsigned to_node) {
    const struct pair *source = from, *target = to;
    (void)from_node, (void)to_node;
    for (int i = 0; i < 2; i++)
        OK(cudaMemcpy(target->halves[i], source->halves[i], source->count * sizeof(float),
                      cudaMemcpyDefault));
    return 0;
}

static size_t size_of_pair(starpu_data_handle_t handle) {
    return 2 * sizeof(float) * ((struct pair *)starpu_data_get_interface_on_node(handle, 0))->count;
}

/* The second kind of pair gives no size, and so overflows its block. */
static void own_interface(void) {
    static const struct starpu_data_copy_methods methods[] = {
        {.any_to_any = copy_pair}, {.ram_to_cuda = memcpy_pair, .cuda_to_ram = memcpy_pair}};
    static struct starpu_data_interface_ops ops[2];
    for (int i = 0; i < 2; i++)
        ops[i] =
            (struct starpu_data_interface_ops){.register_data_handle = register_pair,
                                               .allocate_data_on_node = allocate_pair,
                                               .free_data_on_node = free_pair,
                                               .copy_methods = &methods[i],
                                               .get_size = i ? NULL : size_of_pair,
                                               .interfaceid = starpu_data_interface_get_next_id(),
                                               .interface_size = sizeof(struct pair)};
    struct starpu_codelet cl = scaler("pair", NULL, fitting.scale_pair, STARPU_CUDA_ASYNC);
    register_vectors();
    for (int v = 0; v < VECTORS; v++) {
        starpu_data_unregister(vectors[v]);
        struct pair pair = {{values[v], values[v] + LENGTH / 2}, LENGTH / 2};
        starpu_data_register(&vectors[v], STARPU_MAIN_RAM, &pair, &ops[v % 2]);
        for (int round = 0; round < ROUNDS; round++) {
            OK(starpu_task_insert(&cl, STARPU_RW, vectors[v], 0));
            OK(starpu_data_acquire(vectors[v], STARPU_RW));
            starpu_data_release(vectors[v]);
        }
    }
    check_vectors(ROUNDS);
}

static void hold_on_the_gpu(void) {
    register_vectors();
    for (int v = 0; v < VECTORS; v++) {
        OK(starpu_data_acquire_on_node(vectors[v], 1, STARPU_RW));
        fitting.scale_sync((void *[]){starpu_data_get_interface_on_node(vectors[v], 1)}, NULL);
        starpu_data_release_on_node(vectors[v], 1);
    }
    check_vectors(1);
}

/* The gate lets all go at once, and the acquire is not ordered with any of them. */
static void without_consistency(void) {
    struct starpu_codelet gpu = scaler("gpu", NULL, fitting.scale_async, STARPU_CUDA_ASYNC);
    struct starpu_codelet cpu = scaler("cpu", scale_cpu, NULL, 0);
    register_vectors();
    for (int v = 0; v < VECTORS; v++) {
        bool by_task = v % 2;
        starpu_data_set_sequential_consistency_flag(vectors[v], by_task);
        struct starpu_task *gate = starpu_task_create();
        for (int i = 0; i < 6; i++)
            OK(starpu_task_insert(i % 3 ? &gpu : &cpu, STARPU_RW, vectors[v],
                                  STARPU_TASK_DEPS_ARRAY, 1, &gate, STARPU_SEQUENTIAL_CONSISTENCY,
                                  !by_task, 0));
        OK(starpu_task_submit(gate));
        OK(starpu_data_acquire(vectors[v], STARPU_RW));
        for (int i = 0; i < LENGTH; i++)
            values[v][i] *= 2;
        starpu_data_release(vectors[v]);
    }
    check_vectors(7);
}

static void pause_and_late_tags(void) {
    struct starpu_codelet cl = scaler("scale", NULL, fitting.scale_async, STARPU_CUDA_ASYNC);
    const starpu_tag_t early = VECTORS, late = VECTORS + 1;
    register_vectors();
    for (starpu_tag_t v = 0; v < VECTORS; v++) {
        starpu_tag_declare_deps(v, 1, early);
        OK(starpu_task_insert(&cl, STARPU_RW, vectors[v], STARPU_TAG, v, STARPU_PROLOGUE_CALLBACK,
                              count_prologue, 0));
        starpu_tag_declare_deps(v, 1, late);
    }
    starpu_tag_notify_from_apps(early);
    starpu_usleep(20000);
    CHECK(prologues == 0);
    starpu_pause();
    starpu_tag_notify_from_apps(late);
    starpu_usleep(20000);
    CHECK(prologues == 0);
    starpu_resume();
    check_vectors(1);
}

static void unregister_while_holding(void) {
    struct starpu_codelet cl = scaler("scale", NULL, fitting.scale_async, STARPU_CUDA_ASYNC);
    register_vectors();
    OK(starpu_task_insert(&cl, STARPU_RW, vectors[0], 0));
    OK(starpu_data_acquire(vectors[0], STARPU_R));
    starpu_data_unregister(vectors[0]);
}

/* clang-format off */
#define SCENE(name) {#name, name}
/* clang-format on */

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(void);
    } scenes[] = {SCENE(wrong_card),
                  SCENE(mixed_unchecked),
                  SCENE(mixed_checked),
                  SCENE(both_kinds),
                  SCENE(default_streams),
                  SCENE(pinning),
                  SCENE(refused_unchecked),
                  SCENE(refused_checked),
                  SCENE(cublas),
                  SCENE(partitions),
                  SCENE(reductions),
                  SCENE(own_interface),
                  SCENE(hold_on_the_gpu),
                  SCENE(unregister_while_holding),
                  SCENE(libraries_on_the_main_thread),
                  SCENE(without_consistency),
                  SCENE(pause_and_late_tags)};
    for (size_t i = 0; argc == 2 && i < sizeof scenes / sizeof *scenes; i++) {
        if (strcmp(argv[1], scenes[i].name) != 0)
            continue;
        OK(starpu_init(NULL));
        scenes[i].run();
        starpu_shutdown();
        return 0;
    }
    fprintf(stderr, "usage: %s SCENE\n", argv[0]);
    return 2;
}
