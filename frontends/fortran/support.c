/* What the Fortran module cannot do in standard Fortran. Nothing here depends on the compiler. */
#include "../common/intern.h"

#include <rigel/cuda_body.h>

/* rigel_c.f90 has the matching interfaces. */
const void *rigel_fortran_keep(const char *bytes, size_t size);
const void *rigel_fortran_address(const void *variable);
void rigel_fortran_copy(void *to, const void *from, size_t size);
bool rigel_fortran_same_bytes(const void *one, const void *other, size_t size);
void *rigel_fortran_first_type(void);
void rigel_fortran_add_type(void *listed, void **next);
void **rigel_fortran_own_list(void);
const rigel_cuda_body *rigel_fortran_cuda_body(rigel_body *body, const void *procedure);
bool rigel_fortran_has_cuda_runtime(void);

/* A lasting copy of the bytes, or NULL without memory. Equal bytes give the same address, so Rigel
 * takes equal codelets for one. */
const void *rigel_fortran_keep(const char *bytes, size_t size) {
    return intern(bytes, size);
}

/* c_loc, for a variable of any type. */
const void *rigel_fortran_address(const void *variable) {
    return variable;
}

void rigel_fortran_copy(void *to, const void *from, size_t size) {
    memcpy(to, from, size);
}

bool rigel_fortran_same_bytes(const void *one, const void *other, size_t size) {
    return memcmp(one, other, size) == 0;
}

/* The head of the list of types in rigel_elements.f90, which all threads share. */
static _Atomic(void *) first_type;

void *rigel_fortran_first_type(void) {
    return atomic_load(&first_type);
}

/* `next` is the link within `listed`. */
void rigel_fortran_add_type(void *listed, void **next) {
    *next = atomic_load(&first_type);
    while (!atomic_compare_exchange_weak(&first_type, next, listed)) {
    }
}

/* The head of this thread's list in rigel_buffers.f90. */
void **rigel_fortran_own_list(void) {
    static _Thread_local void *first;
    return &first;
}

/* Each copy of the CUDA runtime has its own last error. This file is linked into the program, so
 * these name the program's copy, or are NULL if it has none. */
int cudaGetLastError(void) __attribute__((weak));
const char *cudaGetErrorString(int error) __attribute__((weak));

bool rigel_fortran_has_cuda_runtime(void) {
    return cudaGetLastError && cudaGetErrorString;
}

/* Fortran cannot list kernels, so the GPU code in the file that holds `procedure` is judged. */
const rigel_cuda_body *rigel_fortran_cuda_body(rigel_body *body, const void *procedure) {
    rigel_cuda_body cuda = {.size = sizeof cuda,
                            .body = body,
                            .take_error = cudaGetLastError,
                            .error_text = cudaGetErrorString,
                            .host_function = procedure};
    return rigel_fortran_keep((const char *)&cuda, sizeof cuda);
}
