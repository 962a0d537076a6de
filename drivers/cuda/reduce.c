#include "cuda/reduce.h"

#include "base/status.h"
#include "cuda/gpu.h"

#include <assert.h>

enum {
    BLOCK = 256,
    MOST_BLOCKS = 4096
};

_Static_assert(RIGEL_SUM == 101 && RIGEL_MIN == 102 && MOST_MERGED == 64,
               "the PTX spells these out");

/* In C, with T for the type, and a thread for each i:
 *
 *     T sum = from_count == 0 ? identity : into[i];
 *     for (k = 0; k < from_count; k++) {
 *         T x = from[k][i];
 *         if (operation == RIGEL_SUM) sum += x;
 *         else if (x != x || (operation == RIGEL_MIN ? x < sum : x > sum)) sum = x;
 *     }
 *     into[i] = sum;
 *     for (k = 0; k < from_count; k++) from[k][i] = identity;
 *
 * The resets have their own loop, so that the loads need not wait for them. */
#define MERGE_KERNEL(name, stored, held, width, add, unequal)                                      \
    ".visible .entry " name "(.param .u64 into, .param .u64 count, .param .u32 operation,\n"       \
    "    .param .u32 from_count, .param .align 8 .b8 identity[8], .param .align 8 .b8 from[512]) " \
    "{\n"                                                                                          \
    "  .reg .pred %p, %q, %adds, %is_min;\n"                                                       \
    "  .reg .u32 %a, %b, %c;\n"                                                                    \
    "  .reg .u64 %into, %at, %end, %step, %entry, %first, %last, %address;\n"                      \
    "  .reg ." held " %sum, %x, %y, %identity;\n"                                                  \
    "  ld.param.u64 %into, [into];\n"                                                              \
    "  ld.param.u64 %end, [count];\n"                                                              \
    "  mul.lo.u64 %end, %end, " width ";\n"                                                        \
    "  ld.param.u32 %a, [operation];\n"                                                            \
    "  setp.eq.u32 %adds, %a, 101;\n"                                                              \
    "  setp.eq.u32 %is_min, %a, 102;\n"                                                            \
    "  ld.param." stored " %identity, [identity];\n"                                               \
    "  ld.param.u32 %a, [from_count];\n"                                                           \
    "  mov.u64 %first, from;\n"                                                                    \
    "  mad.wide.u32 %last, %a, 8, %first;\n"                                                       \
    "  mov.u32 %a, %ctaid.x;\n"                                                                    \
    "  mov.u32 %b, %ntid.x;\n"                                                                     \
    "  mov.u32 %c, %tid.x;\n"                                                                      \
    "  mad.lo.u32 %a, %a, %b, %c;\n"                                                               \
    "  mul.wide.u32 %at, %a, " width ";\n"                                                         \
    "  mov.u32 %a, %nctaid.x;\n"                                                                   \
    "  mul.lo.u32 %a, %a, %b;\n"                                                                   \
    "  mul.wide.u32 %step, %a, " width ";\n"                                                       \
    "next_value:\n"                                                                                \
    "  setp.ge.u64 %p, %at, %end;\n"                                                               \
    "  @%p ret;\n"                                                                                 \
    "  add.u64 %address, %into, %at;\n"                                                            \
    "  setp.eq.u64 %p, %first, %last;\n"                                                           \
    "  @%p st." stored " [%address], %identity;\n"                                                 \
    "  @%p bra advance;\n"                                                                         \
    "  ld." stored " %sum, [%address];\n"                                                          \
    "  mov.u64 %entry, %first;\n"                                                                  \
    "combine:\n"                                                                                   \
    "  ld.param.u64 %address, [%entry];\n"                                                         \
    "  add.u64 %address, %address, %at;\n"                                                         \
    "  ld." stored " %x, [%address];\n"                                                            \
    "  setp.gt." held " %p, %x, %sum;\n"                                                           \
    "  @%is_min setp.lt." held " %p, %x, %sum;\n"                                                  \
    "  setp." unequal "." held " %q, %x, %x;\n"                                                    \
    "  or.pred %p, %p, %q;\n"                                                                      \
    "  selp." held " %y, %x, %sum, %p;\n"                                                          \
    "  " add "." held " %sum, %sum, %x;\n"                                                         \
    "  selp." held " %sum, %sum, %y, %adds;\n"                                                     \
    "  add.u64 %entry, %entry, 8;\n"                                                               \
    "  setp.lt.u64 %p, %entry, %last;\n"                                                           \
    "  @%p bra combine;\n"                                                                         \
    "  add.u64 %address, %into, %at;\n"                                                            \
    "  st." stored " [%address], %sum;\n"                                                          \
    "  mov.u64 %entry, %first;\n"                                                                  \
    "reset:\n"                                                                                     \
    "  ld.param.u64 %address, [%entry];\n"                                                         \
    "  add.u64 %address, %address, %at;\n"                                                         \
    "  st." stored " [%address], %identity;\n"                                                     \
    "  add.u64 %entry, %entry, 8;\n"                                                               \
    "  setp.lt.u64 %p, %entry, %last;\n"                                                           \
    "  @%p bra reset;\n"                                                                           \
    "advance:\n"                                                                                   \
    "  add.u64 %at, %at, %step;\n"                                                                 \
    "  bra next_value;\n"                                                                          \
    "}\n"

/* One module for each type, since C compilers need only take strings of 4,095 bytes. */
#define MERGE_MODULE(...) PTX_HEADER MERGE_KERNEL("rigel_merge", __VA_ARGS__)

static const char *const modules[] = {
    [RIGEL_FLOAT] = MERGE_MODULE("f32", "f32", "4", "add.rn", "neu"),
    [RIGEL_DOUBLE] = MERGE_MODULE("f64", "f64", "8", "add.rn", "neu"),
    [RIGEL_INT32] = MERGE_MODULE("s32", "s32", "4", "add", "ne"),
    [RIGEL_INT64] = MERGE_MODULE("s64", "s64", "8", "add", "ne"),
    [RIGEL_BYTE] = MERGE_MODULE("u8", "u32", "1", "add", "ne")};

rigel_status gpu_load_merges(struct device *device, rigel_type type) {
    struct gpu *gpu = device->state;
    return cuda_check(ptx_load(&gpu->merges[type], modules[type], "rigel_merge"),
                      "compile the kernel that merges partial results");
}

/* By memsets, for a driver that could not compile the kernel. A number of 8 bytes takes one for
 * each half, unless the halves are equal. */
static CUresult fill(CUstream stream, const struct reduce *step) {
    CUdeviceptr address = (CUdeviceptr)(uintptr_t)step->into;
    unsigned low = (unsigned)step->identity, high = (unsigned)(step->identity >> 32);
    if (step->width == 1)
        return cu.cuMemsetD8Async(address, (unsigned char)low, step->count, stream);
    CUresult result = cu.cuMemsetD32Async(address, low, step->count * step->width / 4, stream);
    if (result || step->width == 4 || low == high)
        return result;
    return cu.cuMemsetD2D32Async(address + 4, 8, high, 1, step->count, stream);
}

rigel_status gpu_reduce(struct stream *stream, const struct reduce *step) {
    if (step->count == 0)
        return RIGEL_OK;
    struct gpu *gpu = stream->device->state;
    CUfunction function = load_acquire(&gpu->merges[step->builtin.type].function);
    if (!function) {
        assert(step->from_count == 0);
        rigel_status status = backlog_flush(launch_backlog_of(stream));
        return status ? status : cuda_check(fill(stream->native, step), "start a partial result");
    }
    unsigned operation = step->builtin.operation, from_count = (unsigned)step->from_count;
    const void *arguments[] = {&step->into, &step->count,    &operation,
                               &from_count, &step->identity, step->from};
    static const size_t sizes[] = {sizeof step->into, sizeof step->count,    sizeof operation,
                                   sizeof from_count, sizeof step->identity, sizeof step->from};
    unsigned blocks = (unsigned)MIN((step->count + BLOCK - 1) / BLOCK, MOST_BLOCKS);
    struct kernel_launch launch = {kernel_node(function, (unsigned[]){blocks, 1, 1},
                                               (unsigned[]){BLOCK, 1, 1}, 0, (void **)arguments),
                                   COUNT_OF(arguments), sizes};
    bool is_added;
    rigel_status status = backlog_add(launch_backlog_of(stream), &launch, &is_added);
    assert(is_added);
    return status;
}
