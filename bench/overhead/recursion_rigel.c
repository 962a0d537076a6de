/* The recursive programs on Rigel, with default settings and no GPU. */
#include <rigel.h>

#include "../bench.h"
#include "recursion.h"

/* The argument of a task that computes one number from another. Its parent waits for it, so the
 * result can be a variable on the parent's stack. */
struct request {
    uint64_t input;
    uint64_t *result;
};

static rigel_body fib_task, sort_task, search_task;
static const rigel_codelet fib_codelet = {.name = "fib", .cpu = fib_task};
static const rigel_codelet sort_codelet = {.name = "sort", .cpu = sort_task};
static const rigel_codelet search_codelet = {.name = "search", .cpu = search_task};

static void submit_request(const rigel_codelet *codelet, struct request request) {
    must(rigel_submit(codelet, .arg = RIGEL_VALUE(request)));
}

static int fib_task(const rigel_call *call) {
    const struct request *request = call->arg;
    if (request->input < 2) {
        *request->result = request->input;
        return 0;
    }
    uint64_t first = 0, second = 0;
    submit_request(&fib_codelet, (struct request){request->input - 1, &first});
    submit_request(&fib_codelet, (struct request){request->input - 2, &second});
    must(rigel_wait_children());
    *request->result = first + second;
    return 0;
}

static int sort_task(const rigel_call *call) {
    const rigel_buffer *numbers = &call->data[0];
    if (numbers->nx <= SORT_CUT_OFF) {
        sort_leaf(numbers->ptr, numbers->nx);
        return 0;
    }
    rigel_handle halves[2];
    must(rigel_partition(*(const rigel_handle *)call->arg, halves, &(rigel_grid){.parts = {2}}));
    for (int i = 0; i < 2; i++)
        must(rigel_submit(&sort_codelet, .data = {RIGEL_RW(halves[i])},
                          .arg = RIGEL_VALUE(halves[i])));
    must(rigel_wait_children());
    merge_halves(numbers->ptr, numbers->nx);
    return 0;
}

static int search_task(const rigel_call *call) {
    const struct request *request = call->arg;
    uint64_t state = node_state(request->input);
    if (is_leaf(state)) {
        *request->result = 1;
        return 0;
    }
    uint64_t sizes[BRANCHES];
    for (uint64_t i = 0; i < BRANCHES; i++)
        submit_request(&search_codelet, (struct request){state + i, &sizes[i]});
    must(rigel_wait_children());
    *request->result = tree_size(sizes);
    return 0;
}

static uint64_t compute(const rigel_codelet *codelet, uint64_t input) {
    uint64_t result = 0;
    submit_request(codelet, (struct request){input, &result});
    must(rigel_wait_all());
    return result;
}

static uint64_t fib(int n) {
    return compute(&fib_codelet, (uint64_t)n);
}

static uint64_t search(uint64_t seed) {
    return compute(&search_codelet, seed);
}

static void sort(uint32_t *numbers, size_t count) {
    rigel_handle whole;
    must(rigel_register_vector(&whole, "numbers", numbers, count, sizeof *numbers));
    must(rigel_submit(&sort_codelet, .data = {RIGEL_RW(whole)}, .arg = RIGEL_VALUE(whole)));
    must(rigel_unregister(whole));
}

static void start(void) {
    must(rigel_init(&(rigel_config){.cuda_count = RIGEL_NONE}));
}

static void stop(void) {
    must(rigel_shutdown());
}

int main(int argc, char **argv) {
    static const struct fork_join rigel = {
        .start = start, .stop = stop, .fib = fib, .sort = sort, .search = search};
    return measure_recursion(&rigel, argc, argv);
}
