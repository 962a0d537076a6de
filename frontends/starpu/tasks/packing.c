#include "tasks/packing.h"

#include "data/registry.h"
#include "data/shapes.h"
#include "tasks/codelet.h"
#include "tasks/job.h"

struct packed_operand {
    struct starpu_data_interface_ops *ops; /* one of the layer's own, so Rigel finds it again */
    union shape interface;                 /* without its addresses */
    enum starpu_data_access_mode mode;
    bool is_flat, keeps_strides;
};

struct packed_task {
    void *cl_arg;
    size_t cl_arg_size;
    double flops;
    int priority;
    struct packed_operand operands[];
};

/* Why the task's function would not be called in the same way again, or NULL. */
static const char *find_obstacle(const rigel_call *call) {
    const struct descriptor *descriptor = descriptor_of(call);
    const struct run *run = descriptor->run;
    for (size_t i = 0; i < call->count; i++)
        if (descriptor->operands[i].handle->is_managed ||
            has_many_axes(descriptor->operands[i].handle->ops->interfaceid))
            return "one of its handles is no variable, vector, matrix or block";
    if (run && run->wants_host && call->device >= 0)
        return "its codelet wants a handle in main memory while it runs on a device";
    if (!run || !run->picks_implementation)
        return NULL;
    const struct codelet_record *record = call->context;
    bool on_gpu = node_is_gpu(node_of(call->device));
    int implementation = codelet_implementation(run->task, call->worker);
    return implementation < 0 || codelet_function(run->task->cl, on_gpu, implementation) ==
                                     (on_gpu ? record->cuda : record->cpu)
               ? NULL
               : "can_execute chooses another function than its codelet's first";
}

#define COPY(member) (to->member = from->member)

/* Not memcpy: the structs have padding, whose leftover bytes could pass for addresses. */
static void copy_lengths(enum starpu_data_interface_id kind, union shape *to,
                         const union shape *from) {
    to->variable.id = kind;
    switch (kind) {
    case STARPU_VARIABLE_INTERFACE_ID: COPY(variable.elemsize); break;
    case STARPU_VECTOR_INTERFACE_ID:
        COPY(vector.nx), COPY(vector.elemsize), COPY(vector.slice_base), COPY(vector.allocsize);
        break;
    case STARPU_MATRIX_INTERFACE_ID:
        COPY(matrix.nx), COPY(matrix.ny), COPY(matrix.ld);
        COPY(matrix.elemsize), COPY(matrix.allocsize);
        break;
    case STARPU_BLOCK_INTERFACE_ID:
        COPY(block.nx), COPY(block.ny), COPY(block.nz);
        COPY(block.ldy), COPY(block.ldz), COPY(block.elemsize);
        break;
    default: break;
    }
}

static void pack_operand(struct packed_operand *packed, const struct operand *operand) {
    const data_record *handle = operand->handle;
    packed->ops = handle->ops;
    packed->mode = operand->mode;
    packed->is_flat = handle->is_flat;
    packed->keeps_strides = handle->keeps_strides;
    copy_lengths(handle->ops->interfaceid, &packed->interface, handle->main_interface);
}

static const char *pack(const rigel_call *call, rigel_keep *keep, void *state) {
    /* At a submit the handles are not the task's yet, and only `cl_arg` is of use. */
    size_t count = call->data ? call->count : 0;
    const char *obstacle = call->data ? find_obstacle(call) : NULL;
    if (obstacle)
        return obstacle;
    const struct descriptor *descriptor = descriptor_of(call);
    const struct starpu_task *task = descriptor->run ? descriptor->run->task : NULL;
    size_t size = sizeof(struct packed_task) + count * sizeof(struct packed_operand);
    struct packed_task *packed = allocate(1, size);
    packed->cl_arg = task ? task->cl_arg : cl_arg_of(descriptor, call->count);
    packed->cl_arg_size = task ? task->cl_arg_size : descriptor->cl_arg_size;
    packed->flops = task ? task->flops : descriptor->flops;
    packed->priority = descriptor->priority;
    for (size_t i = 0; i < count; i++)
        pack_operand(&packed->operands[i], &descriptor->operands[i]);
    keep(state, "cl_arg, which has no cl_arg_size,", packed, size);
    if (packed->cl_arg && packed->cl_arg_size)
        keep(state, "cl_arg", packed->cl_arg, packed->cl_arg_size);
    free(packed);
    return NULL;
}

/* The record has no buffer of the program's, so each body gets an interface made for Rigel's. */
static data_record *unpack_handle(const struct packed_operand *packed, rigel_handle rigel) {
    data_record *handle = handle_new(packed->ops, -1);
    handle->rigel = rigel;
    handle->host_ptr = handle;
    handle->main_interface = handle_slot(handle, handle->interface_count - 1);
    memcpy(handle->main_interface, &packed->interface, packed->ops->interface_size);
    handle->is_flat = packed->is_flat;
    handle->keeps_strides = packed->keeps_strides;
    return handle;
}

static void unpack(rigel_task *task, const rigel_call *first) {
    const struct packed_task *packed = task->arg.ptr;
    size_t count = task->more_count;
    size_t size = sizeof(struct descriptor) + count * sizeof(struct operand);
    struct descriptor *descriptor = allocate(1, size);
    *descriptor = (struct descriptor){.cl = descriptor_of(first)->cl,
                                      .cl_arg = packed->cl_arg,
                                      .cl_arg_size = packed->cl_arg_size,
                                      .flops = packed->flops,
                                      .priority = packed->priority};
    for (size_t i = 0; i < count; i++) {
        rigel_handle rigel = task->more_data[i].handle;
        size_t same = 0;
        while (task->more_data[same].handle.index != rigel.index)
            same++;
        descriptor->operands[i] =
            (struct operand){.handle = same < i ? descriptor->operands[same].handle
                                                : unpack_handle(&packed->operands[i], rigel),
                             .mode = packed->operands[i].mode};
    }
    task->arg = (rigel_value){descriptor, size};
    atomic_store(&layer.is_paused, false); /* the program will never come to starpu_resume */
}

const rigel_packing task_packing = {sizeof task_packing, pack, unpack};
