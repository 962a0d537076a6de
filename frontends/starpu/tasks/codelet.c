#include "tasks/codelet.h"

#include "base/cuda.h"
#include "base/workers.h"
#include "tasks/body.h"

#include <dlfcn.h>

enum {
    FUNCTION_BUCKETS = 1024,
    NAME_BUCKETS = 16384
};

/* Operations are added at the head and never freed, so finding one takes no lock. Most functions
 * have one name, and are found without hashing it. Some programs give each task its own name. */
static struct codelet_record *_Atomic first_by_function[FUNCTION_BUCKETS];
static struct codelet_record *_Atomic by_name[NAME_BUCKETS];
static struct forgotten {
    struct codelet_record *record; /* Rigel may still have it as a context */
    struct forgotten *next;
} * forgotten;
static pthread_mutex_t changing = PTHREAD_MUTEX_INITIALIZER;

struct starpu_codelet starpu_codelet_nop = {.where = STARPU_NOWHERE,
                                            .nbuffers = STARPU_VARIABLE_NBUFFERS,
                                            .model = &starpu_perfmodel_nop,
                                            .name = "nop"};

void starpu_codelet_init(struct starpu_codelet *cl) {
    memset(cl, 0, sizeof *cl);
}

/* ---- Operations ------------------------------------------------------------------------------ */

struct key {
    starpu_cpu_func_t cpu, cuda;
    const char *name;
    bool is_settled, is_ours;
};

static const void *address_of(starpu_cpu_func_t function) {
    const void *address;
    memcpy(&address, &function, sizeof address);
    return address;
}

static struct codelet_record *find(struct codelet_record *record, const struct key *key) {
    while (record && !(record->cpu == key->cpu && record->cuda == key->cuda &&
                       record->rigel.settled == key->is_settled &&
                       strcmp(record->given_name, key->name) == 0))
        record = record->next;
    return record;
}

static struct codelet_record *make(const struct key *key) {
    Dl_info symbol = {0};
    if (!*key->name)
        dladdr(address_of(key->cpu ? key->cpu : key->cuda), &symbol);
    const char *name = symbol.dli_sname ? symbol.dli_sname : key->name;
    size_t given_size = strlen(key->name) + 1, size = strlen(name) + 1;
    struct codelet_record *made = allocate(1, sizeof *made + given_size + size);
    *made = (struct codelet_record){
        .rigel = {.size = sizeof(rigel_codelet),
                  .name = memcpy((char *)(made + 1) + given_size, name, size),
                  .cpu = key->cpu ? body_on_cpu : NULL,
                  .cuda = key->cuda ? &made->cuda_body : NULL,
                  .settled = key->is_settled,
                  .context = made},
        .cpu = key->cpu,
        .cuda = key->cuda,
        .given_name = memcpy(made + 1, key->name, given_size),
        .cuda_body = cuda_body_of(body_on_gpu)};
    made->cuda_body.host_function = key->is_ours ? NULL : address_of(key->cuda);
    return made;
}

static COLD const struct codelet_record *add(struct codelet_record *_Atomic *first,
                                             struct codelet_record *_Atomic *bucket,
                                             const struct key *key) {
    struct codelet_record *made = make(key);
    pthread_mutex_lock(&changing);
    struct codelet_record *found = find(*first, key);
    if (!found && !(found = find(*bucket, key))) {
        struct codelet_record *_Atomic *place = *first ? bucket : first;
        made->next = *place;
        *place = made;
    }
    pthread_mutex_unlock(&changing);
    if (found)
        free(made);
    return found ? found : made;
}

static size_t spread(uint64_t hash, size_t buckets) {
    return (hash * 0x9e3779b97f4a7c15U >> 32) % buckets;
}

static __attribute__((noinline)) const struct codelet_record *
intern_by_name(struct codelet_record *_Atomic *first, const struct key *key) {
    uint64_t hash = (uintptr_t)first;
    for (const char *letter = key->name; *letter; letter++)
        hash = hash * 31 + (unsigned char)*letter;
    struct codelet_record *_Atomic *bucket = &by_name[spread(hash, NAME_BUCKETS)];
    const struct codelet_record *found =
        find(atomic_load_explicit(bucket, memory_order_acquire), key);
    return found ? found : add(first, bucket, key);
}

static const struct codelet_record *intern(const struct key *key) {
    struct codelet_record *_Atomic *first = &first_by_function[spread(
        (uintptr_t)key->cpu + 3 * (uintptr_t)key->cuda, FUNCTION_BUCKETS)];
    const struct codelet_record *found =
        find(atomic_load_explicit(first, memory_order_acquire), key);
    return likely(found) ? found : intern_by_name(first, key);
}

static void forget_in(struct codelet_record *_Atomic *place, struct loaded_library library) {
    for (struct codelet_record *record; (record = *place);) {
        if (!library_has(library, (uintptr_t)record->cpu) &&
            !library_has(library, (uintptr_t)record->cuda)) {
            place = &record->next;
            continue;
        }
        *place = record->next;
        struct forgotten *item = allocate(1, sizeof *item);
        *item = (struct forgotten){record, forgotten};
        forgotten = item;
    }
}

void codelets_forget(struct loaded_library library) {
    pthread_mutex_lock(&changing);
    for (size_t i = 0; i < FUNCTION_BUCKETS; i++)
        forget_in(&first_by_function[i], library);
    for (size_t i = 0; i < NAME_BUCKETS; i++)
        forget_in(&by_name[i], library);
    pthread_mutex_unlock(&changing);
}

/* ---- Reading a codelet ----------------------------------------------------------------------- */

starpu_cpu_func_t codelet_function(const struct starpu_codelet *cl, bool on_gpu,
                                   int implementation) {
    starpu_cpu_func_t only = on_gpu ? cl->cuda_func : cl->cpu_func;
    starpu_cpu_func_t listed = (on_gpu ? cl->cuda_funcs : cl->cpu_funcs)[implementation];
    return listed || implementation > 0 || only == STARPU_MULTIPLE_CPU_IMPLEMENTATIONS ? listed
                                                                                       : only;
}

static int first_implementation(const struct starpu_codelet *cl, bool on_gpu) {
    for (int i = 0; i < STARPU_MAXIMPLEMENTATIONS; i++)
        if (codelet_function(cl, on_gpu, i))
            return i;
    return 0;
}

static uint32_t where_of(const struct starpu_codelet *cl, const struct starpu_task *task) {
    return task && task->where != -1 && task->where != 0 ? (uint32_t)task->where : cl->where;
}

bool codelet_runs_nowhere(const struct starpu_codelet *cl, const struct starpu_task *task) {
    return !cl || where_of(cl, task) == STARPU_NOWHERE;
}

void (*codelet_callback_of(const struct starpu_task *task))(void *) {
    return task->cl ? task->cl->callback_func : NULL;
}

int codelet_node(const struct starpu_codelet *cl, size_t index) {
    if (!cl || !cl->specific_nodes || (!cl->dyn_nodes && index >= STARPU_NMAXBUFS))
        return -1;
    int node = STARPU_CODELET_GET_NODE(cl, index);
    if (node == STARPU_SPECIFIC_NODE_CPU || node == STARPU_SPECIFIC_NODE_SLOW)
        return STARPU_MAIN_RAM;
    return node < 0 ? -1 : node;
}

static bool is_gpu(int worker) {
    return node_is_gpu(node_of(layer.device_of[worker]));
}

int starpu_worker_can_execute_task(unsigned worker, struct starpu_task *task,
                                   unsigned implementation) {
    require_worker(UNSITED, (int)worker);
    const struct starpu_codelet *cl = task->cl;
    if (!cl || implementation >= STARPU_MAXIMPLEMENTATIONS)
        return 0;
    uint32_t where = where_of(cl, task);
    return (!where || (where & ((int)worker < layer.cpus ? STARPU_CPU : STARPU_CUDA))) &&
           codelet_function(cl, is_gpu((int)worker), (int)implementation) &&
           (!cl->can_execute || cl->can_execute(worker, task, implementation));
}

int codelet_implementation(struct starpu_task *task, int worker) {
    const struct starpu_codelet *cl = task->cl;
    for (int i = 0; i < STARPU_MAXIMPLEMENTATIONS; i++)
        if (codelet_function(cl, is_gpu(worker), i) &&
            (!cl->can_execute || cl->can_execute((unsigned)worker, task, (unsigned)i)))
            return i;
    return -1;
}

/* ---- Placing --------------------------------------------------------------------------------- */

void codelet_do_nothing(void **buffers, void *cl_arg) {
    (void)buffers, (void)cl_arg;
}

static COLD int refuse_codelet(call_site site, const struct key *key, const char *reason) {
    return refuse(site, ENODEV,
                  "no worker can run codelet \"%.100s\": %s; there are %d CPU and %d CUDA workers",
                  key->name, reason, layer.cpus, layer.workers - layer.cpus);
}

bool task_names_worker(const struct starpu_task *task, int worker) {
    unsigned word = (unsigned)worker / 32;
    return (!task->execute_on_a_specific_worker || task->workerid == (unsigned)worker) &&
           (!task->workerids ||
            (word < task->workerids_len && (task->workerids[word] >> worker % 32 & 1)));
}

static bool is_allowed(struct starpu_task *task, const struct key *key, int on, int worker) {
    const struct starpu_codelet *cl = task->cl;
    if (!task_names_worker(task, worker) ||
        (!task->execute_on_a_specific_worker &&
         on == (worker < layer.cpus ? RIGEL_ON_GPU : RIGEL_ON_CPU)))
        return false;
    if (key->cpu == codelet_do_nothing)
        return true;
    for (size_t i = 0; cl->specific_nodes && i < STARPU_TASK_GET_NBUFFERS(task); i++)
        if (codelet_node(cl, i) > 0 && codelet_node(cl, i) != (int)node_of(layer.device_of[worker]))
            return false;
    return (is_gpu(worker) ? key->cuda : key->cpu) &&
           !(worker < layer.cpus && on == RIGEL_ON_GPU) &&
           codelet_implementation(task, worker) >= 0;
}

/* Rigel places a task on all workers, one kind or one worker. Any other set is dealt out in turn.
 * False if it is empty. */
static bool narrow_workers(struct starpu_task *task, const struct key *key, int *on) {
    static _Atomic unsigned round_robin;
    int allowed[STARPU_NMAXWORKERS], count = 0, cpus = 0;
    for (int worker = 0; worker < layer.workers; worker++) {
        if (is_allowed(task, key, *on, worker)) {
            allowed[count++] = worker;
            cpus += worker < layer.cpus;
        }
    }
    if (count == 0 || count == layer.workers)
        return count > 0;
    int chosen = allowed[round_robin++ % (unsigned)count];
    if (chosen < layer.cpus)
        *on = cpus == layer.cpus ? RIGEL_ON_CPU : RIGEL_ON_WORKER(chosen);
    else
        *on = count - cpus == layer.workers - layer.cpus ? RIGEL_ON_GPU : RIGEL_ON_WORKER(chosen);
    return true;
}

/* Leaves in the key what `where` allows. A simulated device needs the CPU function, and stands in
 * for the CPUs if there are none. */
static int apply_where(uint32_t where, struct key *key) {
    if (!(where & STARPU_CUDA))
        key->cuda = NULL;
    if (where & STARPU_CPU)
        return !key->cuda && layer.has_simulator && layer.cpus ? RIGEL_ON_CPU : 0;
    if (!key->cuda || layer.has_gpu)
        key->cpu = NULL;
    return RIGEL_ON_GPU;
}

static bool has_worker(const struct key *key, int on) {
    return (key->cuda && layer.has_gpu) ||
           (key->cpu && (layer.has_simulator || (layer.cpus && on != RIGEL_ON_GPU)));
}

static const char *name_of(const struct starpu_codelet *cl) {
    if (cl->name)
        return cl->name;
    return cl->model && cl->model->symbol ? cl->model->symbol : "";
}

int codelet_choose(call_site site, const struct starpu_codelet *cl, struct starpu_task *task,
                   struct choice *choice) {
    struct key key = {codelet_do_nothing, codelet_do_nothing, cl ? name_of(cl) : "no codelet", true,
                      true};
    int on = layer.cpus && layer.devices ? RIGEL_ON_CPU : 0;
    if (likely(!codelet_runs_nowhere(cl, task))) {
        int implementation = layer.devices ? first_implementation(cl, true) : 0;
        key.cpu = codelet_function(cl, false, first_implementation(cl, false));
        key.cuda = layer.devices ? codelet_function(cl, true, implementation) : NULL;
        key.is_ours = cl->flags & CODELET_IS_OURS;
        on = where_of(cl, task) ? apply_where(where_of(cl, task), &key) : 0;
        key.is_settled = !key.cuda || !(cl->cuda_flags[implementation] & STARPU_CUDA_ASYNC) ||
                         cl->specific_nodes || (cl->can_execute && cl->cuda_funcs[1]);
        if (unlikely(!has_worker(&key, on)))
            return refuse_codelet(site, &key,
                                  "it has no function for them that its `where` allows");
    }
    bool is_narrowed = task && (task->execute_on_a_specific_worker || task->workerids ||
                                (cl && (cl->can_execute || cl->specific_nodes)));
    if (unlikely(is_narrowed) && !narrow_workers(task, &key, &on))
        return refuse_codelet(site, &key,
                              "can_execute, its nodes or the task's workerid rule all out");
    *choice = (struct choice){intern(&key), on};
    return 0;
}
