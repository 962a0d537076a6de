#include "stage.h"

#include <unistd.h>

void enter_stage(void) {
    if (SANITIZED)
        skip_test("the plain build checks this");
    if (access(built("libtool"), X_OK) != 0)
        skip_test("needs the whole build tree");
    const char *stage = enter_scratch_folder();
    setenv("LC_ALL", "C", 1);
    succeed(format("MAKEFLAGS= make -s -C %s DESTDIR= includedir=%s/include "
                   "$(grep -o '^install-[a-z_]*HEADERS' %s)",
                   built(""), stage, built("Makefile")));
}

bool is_usable(const char *header) {
    bool has_cuda = false, has_cuda_blas = false;
#ifdef HAVE_CUDA
    has_cuda = true;
#endif
#ifdef HAVE_CUDA_BLAS
    has_cuda_blas = true;
#endif
    if (strstr(header, "rigel/cublas.h") || strstr(header, "rigel/cusolver.h"))
        return has_cuda_blas;
    return has_cuda || !strstr(header, "rigel/cuda.h");
}
