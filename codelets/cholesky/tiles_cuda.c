/* The CUDA bodies of the tile operations: calls of cuBLAS and cuSOLVER. */
#define RIGEL_CUDA_NO_PER_THREAD_STREAM /* all their work is on the worker's stream */
#include "operands.h"

#include <rigel/cublas.h>
#include <rigel/cusolver.h>

#include <stdlib.h>

static const double zero = 0, one = 1, minus_one = -1;

/* cuSOLVER's workspace, after a word for its `info`. Only it knows the size, so this grows. */
struct workspace {
    double *memory;
    int length;
};

enum {
    INFO_ROOM = 32 /* doubles; keeps the workspace aligned */
};

static int create_workspace(const rigel_call *call, void **value) {
    (void)call;
    *value = calloc(1, sizeof(struct workspace));
    return *value ? 0 : rigel_fail("out of memory");
}

static void destroy_workspace(void *value) {
    cudaFree(((struct workspace *)value)->memory);
    free(value);
}

static int get_workspace(const rigel_call *call, int length, double **memory) {
    static const rigel_local local = {
        .name = "cholesky workspace", .create = create_workspace, .destroy = destroy_workspace};
    void *value;
    int failed = rigel_get_local(call, &local, &value);
    if (failed)
        return failed;
    struct workspace *workspace = value;
    if (!workspace->memory || workspace->length < length) {
        cudaFree(workspace->memory);
        workspace->memory = NULL;
        if (cudaMalloc((void **)&workspace->memory, (INFO_ROOM + (size_t)length) * sizeof(double)))
            return rigel_fail("out of device memory for cuSOLVER's workspace");
        workspace->length = length;
    }
    *memory = workspace->memory;
    return 0;
}

static int potrf_on_gpu(const rigel_call *call) {
    struct tile a = tile_of(call, 0);
    cusolverDnHandle_t solver;
    double *memory = NULL;
    int length = 0, failed = rigel_cusolver(call, &solver);
    if (failed ||
        (failed = rigel_cusolver_result(cusolverDnDpotrf_bufferSize(
             solver, CUBLAS_FILL_MODE_LOWER, a.rows, a.at, a.ld, &length))) ||
        (failed = get_workspace(call, length, &memory)))
        return failed;
    failed =
        rigel_cusolver_result(cusolverDnDpotrf(solver, CUBLAS_FILL_MODE_LOWER, a.rows, a.at, a.ld,
                                               memory + INFO_ROOM, length, (int *)(void *)memory));
    cudaMemcpyAsync(call->late_status, memory, sizeof(int), cudaMemcpyDeviceToHost, call->stream);
    return failed;
}

static int trsm_on_gpu(const rigel_call *call) {
    struct tile l = tile_of(call, 0), b = tile_of(call, 1);
    cublasHandle_t blas;
    int failed = rigel_cublas(call, &blas);
    return failed ? failed
                  : rigel_cublas_result(cublasDtrsm(blas, CUBLAS_SIDE_RIGHT, CUBLAS_FILL_MODE_LOWER,
                                                    CUBLAS_OP_T, CUBLAS_DIAG_NON_UNIT, b.rows,
                                                    b.columns, &one, l.at, l.ld, b.at, b.ld));
}

/* By a kernel, since the copy engines are busy with the host. */
static int copy_tile(cublasHandle_t blas, struct tile to, struct tile from) {
    return rigel_cublas_result(cublasDgeam(blas, CUBLAS_OP_N, CUBLAS_OP_N, to.rows, to.columns,
                                           &one, from.at, from.ld, &zero, from.at, from.ld, to.at,
                                           to.ld));
}

enum {
    BATCH = 16 /* blocks */
};

/* Solves for the inverses of `count` blocks of that side, the first at column `start`. One batched
 * call does in a few kernels what separate calls do in dozens, each of which would wait for room
 * between the other streams' products. */
static int invert_blocks(const rigel_call *call, cublasHandle_t blas, int start, int count,
                         int side) {
    struct tile l = tile_of(call, 0), inverses = tile_of(call, 1);
    double *blocks[2 * BATCH] = {0}, *memory = NULL;
    for (int i = 0, at = start; i < count; i++, at += side) {
        blocks[i] = element_at(l, at, at);
        blocks[BATCH + i] = element_at(inverses, 0, at);
    }
    int failed = get_workspace(call, 2 * BATCH, &memory);
    if (failed)
        return failed;
    double **on_gpu = (void *)(memory + INFO_ROOM);
    cudaMemcpyAsync((void *)on_gpu, (void *)blocks, sizeof blocks, cudaMemcpyHostToDevice,
                    call->stream);
    return rigel_cublas_result(cublasDtrsmBatched(
        blas, CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N, CUBLAS_DIAG_NON_UNIT, side,
        side, &one, (const double *const *)on_gpu, l.ld, on_gpu + BATCH, inverses.ld, count));
}

static int invert_on_gpu(const rigel_call *call) {
    int rows = tile_of(call, 0).rows;
    cublasHandle_t blas;
    int failed = rigel_cublas(call, &blas);
    if (!failed)
        failed = copy_tile(blas, tile_of(call, 1), tile_of(call, 2));
    for (int at = 0; !failed && at < rows;) {
        int side = block_at(at, rows), count = (rows - at) / side;
        count = count < BATCH ? count : BATCH;
        failed = invert_blocks(call, blas, at, count, side);
        at += count * side;
    }
    return failed;
}

struct solve {
    cublasHandle_t blas;
    struct tile l, b, inverses, x;
};

/* Solves for those columns of X. Halving puts most of the work into a few large products. */
static cublasStatus_t solve_columns(const struct solve *s, int start, int end) {
    int blocks = (end - start + INVERTED_BLOCK - 1) / INVERTED_BLOCK,
        middle = start + blocks / 2 * INVERTED_BLOCK;
    if (blocks == 1)
        return cublasDgemm(s->blas, CUBLAS_OP_N, CUBLAS_OP_T, s->b.rows, end - start, end - start,
                           &one, element_at(s->b, 0, start), s->b.ld,
                           element_at(s->inverses, 0, start), s->inverses.ld, &zero,
                           element_at(s->x, 0, start), s->x.ld);
    cublasStatus_t status = solve_columns(s, start, middle);
    if (!status)
        status = cublasDgemm(s->blas, CUBLAS_OP_N, CUBLAS_OP_T, s->b.rows, end - middle,
                             middle - start, &minus_one, element_at(s->x, 0, start), s->x.ld,
                             element_at(s->l, middle, start), s->l.ld, &one,
                             element_at(s->b, 0, middle), s->b.ld);
    return status ? status : solve_columns(s, middle, end);
}

static int trsm_by_inverses_on_gpu(const rigel_call *call) {
    struct solve s = {NULL, tile_of(call, 0), tile_of(call, 1), tile_of(call, 2), tile_of(call, 3)};
    int failed = rigel_cublas(call, &s.blas);
    if (failed || (failed = rigel_cublas_result(solve_columns(&s, 0, s.b.columns))))
        return failed;
    return copy_tile(s.blas, s.b, s.x);
}

static int syrk_on_gpu(const rigel_call *call) {
    struct tile a = tile_of(call, 0), c = tile_of(call, 1);
    cublasHandle_t blas;
    int failed = rigel_cublas(call, &blas);
    return failed ? failed
                  : rigel_cublas_result(cublasDsyrk(blas, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N,
                                                    c.rows, a.columns, &minus_one, a.at, a.ld, &one,
                                                    c.at, c.ld));
}

static int gemm_on_gpu(const rigel_call *call) {
    struct tile a = tile_of(call, 0), b = tile_of(call, 1), c = tile_of(call, 2);
    cublasHandle_t blas;
    int failed = rigel_cublas(call, &blas);
    return failed ? failed
                  : rigel_cublas_result(cublasDgemm(blas, CUBLAS_OP_N, CUBLAS_OP_T, c.rows,
                                                    c.columns, a.columns, &minus_one, a.at, a.ld,
                                                    b.at, b.ld, &one, c.at, c.ld));
}

RIGEL_CUDA_LIBRARY_BODY(cholesky_potrf_cuda, potrf_on_gpu);
RIGEL_CUDA_LIBRARY_BODY(cholesky_trsm_cuda, trsm_on_gpu);
RIGEL_CUDA_LIBRARY_BODY(cholesky_syrk_cuda, syrk_on_gpu);
RIGEL_CUDA_LIBRARY_BODY(cholesky_gemm_cuda, gemm_on_gpu);
RIGEL_CUDA_LIBRARY_BODY(cholesky_invert_cuda, invert_on_gpu);
RIGEL_CUDA_LIBRARY_BODY(cholesky_trsm_by_inverses_cuda, trsm_by_inverses_on_gpu);
