#include "codelets.h"

#include "cells.h"

static int stencil_cpu(const rigel_call *call) {
    const rigel_buffer *y = &call->data[0], *halo = &call->data[1];
    const stencil_settings *with = call->arg;
    for (size_t j = 0; j < y->ny; j++)
        for (size_t i = 0; i < y->nx; i++)
            *cell(y, i, j) = stencil_at(halo, *with, i, j);
    return 0;
}

static int dot_cpu(const rigel_call *call) {
    const rigel_buffer *x = &call->data[0], *y = &call->data[1];
    double *sum = call->data[2].ptr, part = 0;
    for (size_t j = 0; j < x->ny; j++)
        for (size_t i = 0; i < x->nx; i++)
            part += *cell(x, i, j) * *cell(y, i, j);
    *sum += part; /* it may already hold other strips' parts */
    return 0;
}

static int axpy_cpu(const rigel_call *call) {
    const rigel_buffer *y = &call->data[0], *x = &call->data[1];
    const double *numerator = call->data[2].ptr, *denominator = call->data[3].ptr;
    double factor = *(const double *)call->arg * *numerator / *denominator;
    for (size_t j = 0; j < y->ny; j++)
        for (size_t i = 0; i < y->nx; i++)
            *cell(y, i, j) += factor * *cell(x, i, j);
    return 0;
}

#ifdef HAVE_CUDA
extern const rigel_cuda_body cg_stencil_cuda, cg_dot_cuda, cg_axpy_cuda;
#define IF_CUDA(body) (body)
#else
#define IF_CUDA(body) NULL
#endif

const rigel_codelet cg_stencil = {.name = "stencil",
                                  .cpu = stencil_cpu,
                                  .cuda = IF_CUDA(&cg_stencil_cuda),
                                  .data_count = 2,
                                  .arg_size = sizeof(stencil_settings)};
const rigel_codelet cg_dot = {
    .name = "dot", .cpu = dot_cpu, .cuda = IF_CUDA(&cg_dot_cuda), .data_count = 3};
const rigel_codelet cg_axpy = {.name = "axpy",
                               .cpu = axpy_cpu,
                               .cuda = IF_CUDA(&cg_axpy_cuda),
                               .data_count = 4,
                               .arg_size = sizeof(double)};
