#include "graph/codelet.h"

#include "base/lock.h"
#include "base/log.h"
#include "base/settings.h"
#include "base/sized.h"
#include "base/status.h"
#include "base/user_code.h"
#include "device/kernels.h"

#include <search.h>
#include <stdlib.h>

enum {
    /* Records that differ only in their context, after which one record stands for the rest. A
     * program may use the context as a closure, with a new one for each task. */
    MOST_CONTEXTS = 64
};

_Atomic(struct codelet *) recent_codelets[RECENT_CODELETS];
char context_of_rigel;

static struct {
    struct lock lock;
    void *tree; /* by hash; the further records with a hash follow the first along `next_alike` */
    struct codelet *newest;
} table;

static int compare(const void *a, const void *b) {
    const struct codelet *left = a, *right = b;
    return (left->hash > right->hash) - (left->hash < right->hash);
}

static void destroy(struct codelet *codelet) {
    for (int i = 0; codelet->verdicts && i < devices.count; i++)
        free(codelet->verdicts[i].refusal);
    free(codelet->verdicts);
    free(codelet->timings);
    free(codelet->usage);
    free(codelet);
}

void codelets_close(void) {
    for (struct codelet *codelet; (codelet = table.newest);) {
        table.newest = codelet->next;
        tdelete(codelet, &table.tree, compare);
        destroy(codelet);
    }
    for (size_t i = 0; i < RECENT_CODELETS; i++)
        store_relaxed(&recent_codelets[i], NULL);
}

struct codelet *codelets_first(void) {
    LOCK_SCOPE(&table.lock);
    return table.newest;
}

struct usage codelet_usage(const struct codelet *wanted, int first_worker, int count) {
    struct usage sum = {0};
    for (const struct codelet *codelet = wanted ? wanted : codelets_first(); codelet;
         codelet = wanted ? NULL : codelet->next)
        for (const struct usage *part = &codelet->usage[first_worker];
             part < &codelet->usage[first_worker + count]; part++)
            sum = (struct usage){sum.tasks + part->tasks, sum.bytes + part->bytes,
                                 sum.time + part->time};
    return sum;
}

struct phrase codelet_label(const struct codelet *codelet) {
    return *codelet->key.name ? quoted(codelet->key.name) : phrase_of("(unnamed)");
}

/* Judges a bare host function by the fat binaries of the executable or library that holds it. Those
 * may be other functions' kernels and not this one's, so as a last resort the device is tried
 * whatever they say. */
static rigel_status judge_host_function(struct codelet *codelet, const struct device *device,
                                        bool is_last_resort) {
    bool all_fit;
    rigel_status status = kernels_fit_by_holder(codelet->cuda.host_function, device->capability,
                                                device->cuda_driver, &all_fit);
    if (status && (!is_last_resort || device->driver->runs_cpu_bodies))
        return status;
    codelet->verdicts[device->index].is_on_probation = !all_fit;
    return RIGEL_OK;
}

/* A question to the program's code or to the driver, which may get stuck. */
struct question {
    const struct codelet *codelet;
    struct device *device;
    rigel_status answer;
};

static void ask_program(void *arg) {
    struct question *question = arg;
    rigel_device_info info = device_info(question->device);
    question->answer = question->codelet->key.accepts(&info) ? RIGEL_OK : RIGEL_ENOWORKER;
}

/* The driver loads the program's kernels, which can wait for a running kernel or the dynamic
 * loader. */
static void ask_driver(void *arg) {
    struct question *question = arg;
    question->answer =
        question->device->driver->accepts(question->device, &question->codelet->cuda);
}

static rigel_status ask(void (*asker)(void *), const char *what, struct question question) {
    user_code_run((struct user_code){what, question.codelet->key.name}, asker, &question);
    return question.answer;
}

/* RIGEL_ENOWORKER, with the reason as the message, if the device may not run the codelet. */
static rigel_status judge(struct codelet *codelet, struct device *device, bool is_last_resort) {
    const rigel_codelet *key = &codelet->key;
    if (device_is_lost(device))
        return fail(RIGEL_ENOWORKER, "the device is lost");
    if (device->capability < key->min_capability)
        return fail(RIGEL_ENOWORKER, "the codelet needs compute capability %d.%d",
                    key->min_capability / 10, key->min_capability % 10);
    if (key->accepts && ask(ask_program, "the `accepts` function of codelet",
                            (struct question){codelet, device, RIGEL_ENOWORKER}))
        return fail(RIGEL_ENOWORKER, "the codelet's `accepts` function declines it");
    rigel_status status = RIGEL_OK;
    if (codelet->cuda.host_function)
        status = judge_host_function(codelet, device, is_last_resort);
    /* A binary that fits is no help if its CUDA runtime refuses the driver. */
    if (!status && key->cuda)
        status = ask(ask_driver, "the loading of the kernels of codelet",
                     (struct question){codelet, device, RIGEL_OK});
    if (status)
        return status;
    if (device->driver->runs_cpu_bodies)
        return key->cpu ? RIGEL_OK
                        : fail(RIGEL_ENOWORKER, "the codelet has no CPU body to simulate it with");
    return key->cuda ? RIGEL_OK : fail(RIGEL_ENOWORKER, "the codelet has no CUDA body");
}

/* Records that the device refuses the codelet, with the thread's message as the reason. False
 * without memory. The store pairs with the load in codelet_runs_on. */
static bool refuse(struct codelet *codelet, int device) {
    char *reason = strdup(status_message());
    store_release(&codelet->verdicts[device].refusal, reason);
    return reason != NULL;
}

static bool runs_somewhere(const struct codelet *codelet) {
    return codelet->device_count > 0 || (codelet->key.cpu && cpus.count > 0);
}

static rigel_status judge_everywhere(struct codelet *codelet, bool is_last_resort) {
    for (int i = 0; i < devices.count; i++) {
        free(atomic_exchange(&codelet->verdicts[i].refusal, NULL));
        rigel_status status = judge(codelet, devices.at[i], is_last_resort);
        log_line(LOG_DEBUG, "codelet %s on %s: %s", codelet_label(codelet).chars,
                 devices.at[i]->name, status ? status_message() : "accepted");
        if (status == RIGEL_OK)
            codelet->device_count++;
        else if (status != RIGEL_ENOWORKER)
            return status;
        else if (!refuse(codelet, i))
            return fail(RIGEL_ENOMEM, "out of memory for a codelet");
    }
    bool may_relent = codelet->cuda.host_function && !is_last_resort && !runs_somewhere(codelet);
    return may_relent ? judge_everywhere(codelet, true) : RIGEL_OK;
}

void codelet_list_refusals(const struct codelet *codelet, struct text *text) {
    for (int i = 0; i < devices.count; i++) {
        const struct device *device = devices.at[i];
        const char *refusal = codelet->verdicts[i].refusal;
        if (!codelet_runs_on(codelet, device))
            text_add(text, "\n  %s (%s, sm_%d): %s", device->name, device->model,
                     device->capability, refusal ? refusal : "the device is lost");
    }
}

/* Warns that some devices will not run the codelet. If no worker at all can, submit fails with the
 * same facts instead. */
static void give_notice(const struct codelet *codelet) {
    if (codelet_is_rigels(codelet) || !codelet->key.cuda ||
        codelet->device_count == devices.count || !runs_somewhere(codelet))
        return;
    struct text text = {0};
    codelet_list_refusals(codelet, &text);
    log_line(LOG_WARNING, "codelet %s will run only on %s, and not on:%s",
             codelet_label(codelet).chars, codelet->device_count ? "the other workers" : "the CPUs",
             text.chars);
}

bool codelet_exclude_device(struct codelet *codelet, const struct device *device, int error) {
    kernels_explain_probation(&codelet->cuda, error, device->capability, device->cuda_driver);
    if (!refuse(codelet, device->index))
        return false;
    codelet->device_count--;
    give_notice(codelet);
    return true;
}

static rigel_status validate(const rigel_codelet *given, rigel_cuda_body *cuda) {
    if (!given->cpu && !given->cuda)
        return fail(RIGEL_EINVAL, "the codelet has no body: set .cpu or .cuda");
    if (!(given->timeout >= 0 && given->timeout < 1e9) && given->timeout != RIGEL_NONE)
        return fail(RIGEL_EINVAL, "the codelet's timeout, %g, is not a number of seconds",
                    given->timeout);
    if (given->min_capability < 0 || (given->min_capability > 0 && given->min_capability < 20))
        return fail(RIGEL_EINVAL, "min_capability is %d; write 80 for compute capability 8.0",
                    given->min_capability);
    if (given->cores < 0)
        return fail(RIGEL_EINVAL, "the codelet asks for %d cores", given->cores);
    if (given->cores > 1 && given->blocks)
        return fail(RIGEL_EINVAL, "a codelet that `blocks` takes no core, so it cannot ask for %d",
                    given->cores);
    if (!given->cuda)
        return RIGEL_OK;
    /* A program may give a function here by mistake, and that can lie at any address. */
    const bool aligned = (uintptr_t)given->cuda % _Alignof(rigel_cuda_body) == 0;
    if (aligned && given->cuda->size >= sizeof(size_t) && given->cuda->size <= LARGEST_STRUCT) {
        rigel_status status =
            sized_read(cuda, sizeof *cuda, given->cuda, given->cuda->size, "rigel_cuda_body");
        if (status)
            return status;
    }
    if (cuda->body && cuda->take_error && cuda->error_text &&
        (cuda->query_kernel || !cuda->kernel_count))
        return RIGEL_OK;
    return fail(RIGEL_EINVAL, "the codelet's .cuda was not made by a macro of rigel/cuda.h; it "
                              "takes &NAME, declared `extern`, of RIGEL_CUDA_BODY(NAME, ...)");
}

enum {
    ADDRESS_COUNT = 6
};

/* The record's pointers into the program's code and data, by number. */
static uintptr_t address_in(const struct codelet *codelet, int which) {
    const uintptr_t addresses[ADDRESS_COUNT] = {(uintptr_t)codelet->key.cpu,
                                                (uintptr_t)codelet->key.cuda,
                                                (uintptr_t)codelet->key.accepts,
                                                (uintptr_t)codelet->cuda.body,
                                                (uintptr_t)codelet->cuda.host_function,
                                                (uintptr_t)codelet->literal_name};
    return addresses[which];
}

bool codelet_lies_in(const struct codelet *codelet, struct loaded_range range) {
    for (int i = 0; i < ADDRESS_COUNT; i++)
        if (range_holds(range, address_in(codelet, i)))
            return true;
    return false;
}

static rigel_status create(const rigel_codelet *given, bool shares_contexts,
                           struct codelet **created) {
    rigel_cuda_body cuda = {0};
    rigel_packing packing = {0};
    rigel_status status = validate(given, &cuda);
    if (!status && given->packing)
        status = SIZED_READ(rigel_packing, &packing, given->packing, 0);
    if (status)
        return status;
    const char *name = given->name ? given->name : "";
    struct codelet *codelet = calloc(1, sizeof *codelet + strlen(name) + 1);
    if (!codelet)
        return fail(RIGEL_ENOMEM, "out of memory for a codelet");
    codelet->key = *given;
    codelet->key.name = memcpy(codelet + 1, name, strlen(name) + 1);
    codelet->shares_contexts = shares_contexts;
    /* A name that cannot change is compared by address, which saves submit a tenth of its time. */
    codelet->literal_name =
        !given->name || loader_is_constant(given->name) ? given->name : codelet->key.name;
    codelet->cuda = cuda;
    codelet->packing = packing;
    codelet->is_chosen = settings.run_task || task_choices_mention(&settings.save_task, name);
    codelet->timeout = given->timeout == 0 ? settings.task_timeout : 0;
    if (given->timeout > 0)
        codelet->timeout = 1 + (nanos)(given->timeout * (double)SECOND);
    codelet->is_special = shares_contexts || codelet->timeout || given->cores > 1 ||
                          given->blocks || settings.checks || settings.graph || codelet->is_chosen;

    codelet->verdicts = calloc((size_t)devices.count + 1, sizeof *codelet->verdicts);
    codelet->timings = calloc((size_t)devices.count + 1, sizeof *codelet->timings);
    codelet->usage = settings.stats ? calloc((size_t)worker_count(), sizeof *codelet->usage) : NULL;
    if (!codelet->verdicts || !codelet->timings || (settings.stats && !codelet->usage))
        status = fail(RIGEL_ENOMEM, "out of memory for a codelet");
    else
        status = judge_everywhere(codelet, false);
    if (status) {
        destroy(codelet);
        return status;
    }
    if (!codelet->is_special && codelet->device_count == 0 && given->cpu && cpus.count > 0)
        codelet->fast_path = settings.stats ? TIMED_FAST_PATH : FAST_PATH;
    for (int i = 0; i < ADDRESS_COUNT; i++)
        loader_watch(address_in(codelet, i));
    for (size_t i = 0; kernels_are_described(&cuda) && i < cuda.kernel_count; i++)
        loader_watch((uintptr_t)cuda.kernels[i]); /* the driver keeps them by address */
    *created = codelet;
    return RIGEL_OK;
}

/* Records that differ only in their context have the same hash. */
static uint64_t hash_of(const rigel_codelet *given) {
    uint64_t hash =
        (uintptr_t)given->cpu ^ (uintptr_t)given->cuda ^ given->data_count << 20 ^ given->arg_size;
    for (const char *letter = given->name; letter && *letter; letter++)
        hash = hash * 131 + (unsigned char)*letter;
    return hash;
}

void codelets_forget(struct loaded_range range) {
    LOCK_SCOPE(&table.lock);
    for (struct codelet *codelet = table.newest; codelet; codelet = codelet->next)
        if (codelet_lies_in(codelet, range))
            store_relaxed(&codelet->is_unloaded, true);
    for (size_t i = 0; i < RECENT_CODELETS; i++)
        store_relaxed(&recent_codelets[i], NULL);
}

/* Returns the record for the codelet, after adding `fresh` (unless NULL) if there is none. If none
 * was found, `*akin_count` gets the number of records that differ only in their context. */
static struct codelet *find_or_add(const rigel_codelet *given, struct codelet *fresh,
                                   size_t *akin_count) {
    struct codelet *found = NULL, *shared = NULL;
    *akin_count = 0;
    LOCK_SCOPE(&table.lock);
    struct codelet **first = tfind(&(struct codelet){.hash = hash_of(given)}, &table.tree, compare);
    for (struct codelet *at = first ? *first : NULL; at && !found; at = at->next_alike) {
        if (load_relaxed(&at->is_unloaded) || !codelet_matches_but_for_context(at, given))
            continue;
        ++*akin_count;
        if (at->shares_contexts)
            shared = at;
        else if (at->key.context == given->context)
            found = at;
    }
    found = found || !given->context ? found : shared;
    if (found || !fresh)
        return found;
    fresh->hash = hash_of(given);
    if (!(first = tsearch(fresh, &table.tree, compare)))
        return NULL;
    fresh->next_alike = *first == fresh ? NULL : *first;
    fresh->next = table.newest;
    return table.newest = *first = fresh;
}

rigel_status codelet_intern(const rigel_codelet *given, struct codelet **codelet) {
    size_t akin_count;
    *codelet = find_or_add(given, NULL, &akin_count);
    if (*codelet)
        return RIGEL_OK;

    /* Verdicts can block, so no lock is held, and two threads may both get this far. */
    struct codelet *fresh = NULL;
    rigel_status status = create(given, given->context && akin_count >= MOST_CONTEXTS, &fresh);
    if (status)
        return status;
    *codelet = find_or_add(given, fresh, &akin_count);
    if (*codelet != fresh)
        destroy(fresh);
    else if (akin_count == 0)
        give_notice(fresh);
    return *codelet ? RIGEL_OK : fail(RIGEL_ENOMEM, "out of memory for a codelet");
}
