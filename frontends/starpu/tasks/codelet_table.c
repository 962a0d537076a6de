#include "tasks/codelet_table.h"

#include "../../common/hash.h"
#include "base/cuda.h"
#include "tasks/body.h"
#include "tasks/packing.h"

#include <dlfcn.h>

enum {
    FUNCTION_BUCKETS = 1024,
    NAME_BUCKETS = 16384
};

/* Most functions have one name, so the first table is indexed by the functions alone, and saves
 * hashing the name. It has one record in each bucket. The others go into the second, since some
 * programs give each task a name of its own.
 *
 * Writers hold `changing`. They fill in a record, `next` included, before they store it at the head
 * of a bucket. Readers take no lock and load the head with acquire order, so they see only complete
 * records. A record that is unlinked keeps its `next` and is not freed, so a reader that is on it
 * can go on. A reader that finds nothing searches again under the lock. */
static struct codelet_record *_Atomic first_by_function[FUNCTION_BUCKETS];
static struct codelet_record *_Atomic by_name[NAME_BUCKETS];
static struct forgotten {
    struct codelet_record *record; /* kept reachable, so that it is not reported as a leak */
    struct forgotten *next;
} * forgotten;
static pthread_mutex_t changing = PTHREAD_MUTEX_INITIALIZER;

static const void *address_of(starpu_cpu_func_t function) {
    const void *address;
    memcpy(&address, &function, sizeof address);
    return address;
}

static inline struct codelet_record *find(struct codelet_record *record,
                                          const struct codelet_key *key) {
    while (record &&
           !(record->cpu == key->cpu && record->cuda == key->cuda &&
             record->rigel.settled == key->is_settled && record->rigel.cores == key->cores &&
             strcmp(record->given_name, key->name) == 0))
        record = record->next;
    return record;
}

static struct codelet_record *make(const struct codelet_key *key) {
    Dl_info symbol = {0};
    /* A codelet without a name is shown by its function's symbol. */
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
                  .context = made,
                  .cores = key->cores,
                  .no_children = true,
                  .packing = &task_packing},
        .cpu = key->cpu,
        .cuda = key->cuda,
        .given_name = memcpy(made + 1, key->name, given_size),
        .cuda_body = cuda_body_of(body_on_gpu)};
    made->cuda_body.host_function = key->is_ours ? NULL : address_of(key->cuda);
    made->cuda_reducer = made->cuda_body;
    made->cuda_reducer.body = reducer_on_gpu;
    return made;
}

static COLD const struct codelet_record *add(struct codelet_record *_Atomic *first,
                                             struct codelet_record *_Atomic *bucket,
                                             const struct codelet_key *key) {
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

static __attribute__((noinline)) const struct codelet_record *
intern_by_name(struct codelet_record *_Atomic *first, const struct codelet_key *key) {
    uint64_t hash = mix_bytes((uintptr_t)first, key->name, strlen(key->name));
    struct codelet_record *_Atomic *bucket = &by_name[bucket_index(hash, NAME_BUCKETS)];
    const struct codelet_record *found =
        find(atomic_load_explicit(bucket, memory_order_acquire), key);
    return found ? found : add(first, bucket, key);
}

const struct codelet_record *codelet_intern(const struct codelet_key *key) {
    uint64_t functions = (uintptr_t)key->cpu + 3 * (uintptr_t)key->cuda;
    struct codelet_record *_Atomic *first =
        &first_by_function[bucket_index(functions, FUNCTION_BUCKETS)];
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
        forgotten = HEAP_COPY((struct forgotten){record, forgotten});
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
