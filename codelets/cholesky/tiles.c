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

#ifdef HAVE_CUDA_BLAS
extern const rigel_cuda_body cholesky_potrf_cuda, cholesky_trsm_cuda, cholesky_syrk_cuda,
    cholesky_gemm_cuda;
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
