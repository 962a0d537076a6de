#include "cuda/small_copies.h"

enum {
    THREADS = 128
};

/* In C, for one block:
 *
 *     for (i = threadIdx.x; i < bytes; i += blockDim.x)
 *         to[i] = from[i];
 *     __threadfence_system();
 */
static const char text[] =
    PTX_HEADER ".visible .entry rigel_copy(.param .u64 to, .param .u64 from, .param .u32 bytes) {\n"
               "  .reg .pred %p;\n"
               "  .reg .u32 %i, %step, %bytes, %value;\n"
               "  .reg .u64 %to, %from, %at, %address;\n"
               "  ld.param.u64 %to, [to];\n"
               "  ld.param.u64 %from, [from];\n"
               "  ld.param.u32 %bytes, [bytes];\n"
               "  mov.u32 %i, %tid.x;\n"
               "  mov.u32 %step, %ntid.x;\n"
               "next_byte:\n"
               "  setp.ge.u32 %p, %i, %bytes;\n"
               "  @%p bra done;\n"
               "  cvt.u64.u32 %at, %i;\n"
               "  add.u64 %address, %from, %at;\n"
               "  ld.u8 %value, [%address];\n"
               "  add.u64 %address, %to, %at;\n"
               "  st.u8 [%address], %value;\n"
               "  add.u32 %i, %i, %step;\n"
               "  bra next_byte;\n"
               "done:\n"
               "  membar.sys;\n"
               "  ret;\n"
               "}\n";

void small_copies_load(struct gpu *gpu) {
    ptx_load(&gpu->small_copy, text, "rigel_copy");
}

rigel_status small_copies_add(struct stream *stream, const struct copy *copy, bool *is_added) {
    struct gpu *gpu = stream->device->state;
    CUfunction function = load_acquire(&gpu->small_copy.function);
    *is_added = false;
    if (!function || launch_backlog_of(stream)->count == 0 || copy->rows * copy->planes != 1 ||
        copy->row_bytes == 0 || copy->row_bytes > SMALL_RESULT)
        return RIGEL_OK;
    unsigned bytes = (unsigned)copy->row_bytes;
    const void *arguments[] = {&copy->to.ptr, &copy->from.ptr, &bytes};
    static const size_t sizes[] = {sizeof(void *), sizeof(void *), sizeof bytes};
    struct kernel_launch launch = {kernel_node(function, (unsigned[]){1, 1, 1},
                                               (unsigned[]){MIN(bytes, THREADS), 1, 1}, 0,
                                               (void **)arguments),
                                   COUNT_OF(arguments), sizes};
    return backlog_add(launch_backlog_of(stream), &launch, is_added);
}
