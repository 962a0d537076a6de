#include "codelets.h"

#ifdef HAVE_CUDA
extern const rigel_cuda_body fill_cuda, add_cuda, copy_cuda, mix_cuda, dawdle_cuda,
    gate_waiter_cuda, failing_cuda;
#define ON_GPU(body) &(body)
#else
#define ON_GPU(body) NULL
#endif

static int fill_cpu(const rigel_call *call) {
    for (size_t i = 0; i < length_of(call->data); i++)
        *element_of(call->data, i) = *(const uint32_t *)call->arg;
    return 0;
}

static int add_cpu(const rigel_call *call) {
    for (size_t i = 0; i < length_of(call->data); i++)
        *element_of(call->data, i) += *(const uint32_t *)call->arg;
    return 0;
}

static int copy_cpu(const rigel_call *call) {
    for (size_t i = 0; i < length_of(call->data); i++)
        *element_of(&call->data[1], i) = *element_of(&call->data[0], i);
    return 0;
}

static int mix_cpu(const rigel_call *call) {
    mix_write(call->data, call->count, call->arg,
              mix_digest(call->data, call->count, call->arg, 0, 1), 0, 1);
    return 0;
}

static int dawdle_cpu(const rigel_call *call) {
    sleep_ms(*(const int *)call->arg);
    return 0;
}

static int failing_cpu(const rigel_call *call) {
    (void)call;
    return 7;
}

static int nothing_cpu(const rigel_call *call) {
    (void)call;
    return 0;
}

void *pointer_in(const rigel_call *call) {
    return *(void *const *)call->arg;
}

atomic_int *closed_gate(void) {
    void *pinned;
    must(rigel_alloc(&pinned, sizeof(atomic_int)));
    atomic_init((atomic_int *)pinned, 0);
    return pinned;
}

static int gate_waiter_cpu(const rigel_call *call) {
    atomic_int *gate = pointer_in(call);
    await(*gate);
    return 0;
}

static int blocker_cpu(const rigel_call *call) {
    struct latch *latch = pointer_in(call);
    latch->entered++;
    await(latch->open);
    return 0;
}

const rigel_codelet fill = {.name = "fill", .cpu = fill_cpu, .cuda = ON_GPU(fill_cuda)};
const rigel_codelet add = {.name = "add", .cpu = add_cpu, .cuda = ON_GPU(add_cuda)};
const rigel_codelet copy = {.name = "copy", .cpu = copy_cpu, .cuda = ON_GPU(copy_cuda)};
const rigel_codelet mix = {.name = "mix", .cpu = mix_cpu, .cuda = ON_GPU(mix_cuda)};
const rigel_codelet dawdle = {.name = "dawdle", .cpu = dawdle_cpu, .cuda = ON_GPU(dawdle_cuda)};
const rigel_codelet gate_waiter = {
    .name = "gate_waiter", .cpu = gate_waiter_cpu, .cuda = ON_GPU(gate_waiter_cuda)};
const rigel_codelet failing = {.name = "failing", .cpu = failing_cpu, .cuda = ON_GPU(failing_cuda)};
const rigel_codelet nothing = {.name = "nothing", .cpu = nothing_cpu};
const rigel_codelet blocker = {.name = "blocker", .cpu = blocker_cpu};

rigel_handle numbers(const char *name, uint32_t *values, size_t count) {
    rigel_handle handle;
    must(rigel_register_vector(&handle, name, values, count, sizeof *values));
    return handle;
}

uint32_t value_of(rigel_handle handle) {
    rigel_buffer buffer;
    must(rigel_acquire(handle, RIGEL_READ, &buffer));
    uint32_t value = *element_of(&buffer, 0);
    for (size_t i = 1; i < length_of(&buffer); i++)
        assert_int_equal(*element_of(&buffer, i), value);
    must(rigel_release(handle));
    return value;
}
