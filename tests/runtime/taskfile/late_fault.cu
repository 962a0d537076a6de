/* Usage: late_fault launched|described. A walk whose position leaves its array at step 3,000 of
 * 4,000, beside other tasks. The position is data, so only the right inputs bring the fault back.
 */
#include <rigel/cuda.h>

#include <cstdio>
#include <cstdlib>

enum {
    CELLS = 1024,
    BAD_STEP = 3000
};

static __global__ void walk_kernel(long long *steps, int *visits, long long leap) {
    long long step = ++*steps;
    visits[step % CELLS + (step == BAD_STEP ? leap : 0)] = 1; /* the faulting line */
}

static __global__ void idle_kernel(int *value) {
    ++*value;
}

static int launch_walk(const rigel_call *call) {
    walk_kernel<<<1, 1, 0, call->stream>>>(static_cast<long long *>(call->data[0].ptr),
                                           static_cast<int *>(call->data[1].ptr),
                                           *static_cast<const long long *>(call->arg));
    return 0;
}

static int describe_walk(const rigel_described_call *call) {
    return rigel_launch(call, walk_kernel, {1, 1}, static_cast<long long *>(call->data[0].ptr),
                        static_cast<int *>(call->data[1].ptr),
                        *static_cast<const long long *>(call->arg));
}

static int launch_idle(const rigel_call *call) {
    idle_kernel<<<1, 1, 0, call->stream>>>(static_cast<int *>(call->data[0].ptr));
    return 0;
}

RIGEL_CUDA_BODY(walk_launched, launch_walk, walk_kernel);
RIGEL_CUDA_DESCRIBED_BODY(walk_described, describe_walk, walk_kernel);
RIGEL_CUDA_BODY(idle_launched, launch_idle, idle_kernel);

static void must(rigel_status status) {
    if (status == RIGEL_OK)
        return;
    fprintf(stderr, "%s: %s\n", rigel_status_name(status), rigel_error_message());
    _Exit(3);
}

int main(int count, char **words) {
    static int visits[CELLS], other;
    long long steps = 0, leap = 1LL << 40;
    rigel_handle position, cells, beside;
    rigel_codelet walk = {}, idle = {};
    walk.name = "walk";
    walk.cuda = count > 1 && *words[1] == 'd' ? &walk_described : &walk_launched;
    idle.name = "idle";
    idle.cuda = &idle_launched;
    must(rigel_init(NULL));
    must(rigel_register_variable(&position, "steps", &steps, sizeof steps));
    must(rigel_register_vector(&cells, "visits", visits, CELLS, sizeof *visits));
    must(rigel_register_variable(&beside, "other", &other, sizeof other));
    for (int step = 1; step <= 4000; step++) {
        rigel_status status = rigel_submit(&walk, .data = {RIGEL_RW(position), RIGEL_RW(cells)},
                                           .arg = RIGEL_VALUE(leap));
        if (status || (status = rigel_submit(&idle, .data = {RIGEL_RW(beside)}))) {
            must(rigel_wait_all()); /* a submit is refused once the GPU is lost */
            must(status);
        }
    }
    must(rigel_wait_all());
    must(rigel_shutdown());
}
