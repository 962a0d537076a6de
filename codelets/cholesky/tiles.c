#include "tiles.h"

#include <cblas.h>
#include <lapacke.h>

static int potrf_on_cpu(const rigel_call *call) {
    struct tile a = tile_of(call, 0);
    *call->late_status = LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', a.rows, a.at, a.ld);
    return 0;
}

static int trsm_on_cpu(const rigel_call *call) {
    struct tile l = tile_of(call, 0), b = tile_of(call, 1);
    cblas_dtrsm(CblasColMajor, CblasRight, CblasLower, CblasTrans, CblasNonUnit, b.rows, b.columns,
                1, l.at, l.ld, b.at, b.ld);
    return 0;
}

static int invert_on_cpu(const rigel_call *call) {
    struct tile l = tile_of(call, 0), inverses = tile_of(call, 1);
    struct tile identities = tile_of(call, 2);
    LAPACKE_dlacpy_work(LAPACK_COL_MAJOR, 'A', inverses.rows, inverses.columns, identities.at,
                        identities.ld, inverses.at, inverses.ld);
    for (int at = 0; at < l.rows; at += INVERTED_BLOCK)
        cblas_dtrsm(CblasColMajor, CblasLeft, CblasLower, CblasNoTrans, CblasNonUnit,
                    block_at(at, l.rows), block_at(at, l.rows), 1, element_at(l, at, at), l.ld,
                    element_at(inverses, 0, at), inverses.ld);
    return 0;
}

static int syrk_on_cpu(const rigel_call *call) {
    struct tile a = tile_of(call, 0), c = tile_of(call, 1);
    cblas_dsyrk(CblasColMajor, CblasLower, CblasNoTrans, c.rows, a.columns, -1, a.at, a.ld, 1, c.at,
                c.ld);
    return 0;
}

static int gemm_on_cpu(const rigel_call *call) {
    struct tile a = tile_of(call, 0), b = tile_of(call, 1), c = tile_of(call, 2);
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasTrans, c.rows, c.columns, a.columns, -1, a.at,
                a.ld, b.at, b.ld, 1, c.at, c.ld);
    return 0;
}

/* A program that must not load cuBLAS defines CHOLESKY_ON_CPUS_ONLY. */
#if defined(HAVE_CUDA_BLAS) && !defined(CHOLESKY_ON_CPUS_ONLY)
extern const rigel_cuda_body cholesky_potrf_cuda, cholesky_trsm_cuda, cholesky_syrk_cuda,
    cholesky_gemm_cuda, cholesky_invert_cuda, cholesky_trsm_by_inverses_cuda;
#define ON_GPU(body) &(body)
#else
#define ON_GPU(body) NULL
#endif

const rigel_codelet cholesky_potrf = {
    .name = "potrf", .cpu = potrf_on_cpu, .cuda = ON_GPU(cholesky_potrf_cuda)};
const rigel_codelet cholesky_trsm = {
    .name = "trsm", .cpu = trsm_on_cpu, .cuda = ON_GPU(cholesky_trsm_cuda)};
const rigel_codelet cholesky_syrk = {
    .name = "syrk", .cpu = syrk_on_cpu, .cuda = ON_GPU(cholesky_syrk_cuda)};
const rigel_codelet cholesky_gemm = {
    .name = "gemm", .cpu = gemm_on_cpu, .cuda = ON_GPU(cholesky_gemm_cuda)};
const rigel_codelet cholesky_invert = {
    .name = "invert", .cpu = invert_on_cpu, .cuda = ON_GPU(cholesky_invert_cuda)};
const rigel_codelet cholesky_trsm_by_inverses = {
    .name = "trsm by inverses", .cpu = trsm_on_cpu, .cuda = ON_GPU(cholesky_trsm_by_inverses_cuda)};
