# RIGEL_CUDA: finds the CUDA toolkit, which is optional.
# Sets HAVE_CUDA, NVCC, CUDA_CPPFLAGS, CUDA_ARCH_FLAGS, CUDA_LDFLAGS and cuda_summary.
AC_DEFUN([RIGEL_CUDA], [
  AC_ARG_WITH([cuda],
    [AS_HELP_STRING([--with-cuda@<:@=DIR@:>@], [use the toolkit in DIR (default: look for one)])],
    [], [with_cuda=check])
  AC_ARG_WITH([cuda-arch],
    [AS_HELP_STRING([--with-cuda-arch=LIST],
      [build the bundled kernels for these GPUs, such as 80,90 (default: those present)])])
  AC_ARG_VAR([NVCC], [the CUDA compiler])
  AC_ARG_VAR([NVCCFLAGS], [more flags for the CUDA compiler])

  AS_IF([test -n "$with_cuda_arch" && test "$with_cuda" = no],
    [AC_MSG_ERROR([--with-cuda-arch and --without-cuda exclude each other])],
    [test -n "$with_cuda_arch" && test "$with_cuda" = check], [with_cuda=yes])

  have_cuda=no
  AS_IF([test "$with_cuda" != no], [_RIGEL_CUDA_FIND])
  AS_IF([test "$have_cuda" = yes], [_RIGEL_CUDA_ARCH])
  RIGEL_CONCLUDE([cuda])

  AM_CONDITIONAL([HAVE_CUDA], [test "$have_cuda" = yes])
  AM_CONDITIONAL([HAVE_CUDA_FAMILIES], [test "$have_cuda" = yes && test "$cuda_families" = yes])
  AC_SUBST([CUDA_CPPFLAGS])
  AC_SUBST([CUDA_ARCH_FLAGS])
  AC_SUBST([CUDA_LDFLAGS])
])

AC_DEFUN([_RIGEL_CUDA_FIND], [
  AS_CASE([$with_cuda],
    [yes|check], [cuda_path="$PATH:${CUDA_HOME:-/usr/local/cuda}/bin"],
    [cuda_path="$with_cuda/bin"])
  AC_PATH_PROG([NVCC], [nvcc], [], [$cuda_path])
  AS_CASE([$with_cuda],
    [yes|check], [cuda_cure="put the toolkit's nvcc on PATH, or give --with-cuda=DIR"],
    [cuda_cure="name the folder that holds bin/nvcc"])
  AS_IF([test -n "$NVCC"], [
    # nvcc may be a wrapper far from its toolkit, so ask it where it looks.
    echo '__global__ void kernel() {}' > conftest.cu
    cuda_plan=`"$NVCC" --dryrun -c conftest.cu 2>&1`
    for dir in `echo "$cuda_plan" | sed -n 's/^#\$ INCLUDES=//p' | tr -d '"'`; do
      AS_CASE([$dir], [-I*], [CUDA_CPPFLAGS="$CUDA_CPPFLAGS -isystem ${dir@%:@-I}"])
    done
    for dir in `echo "$cuda_plan" | sed -n 's/^#\$ LIBRARIES=//p' | tr -d '"'`; do
      AS_CASE([$dir], [*/stubs], [], [-L*], [CUDA_LDFLAGS="$CUDA_LDFLAGS $dir -Wl,-rpath,${dir@%:@-L}"])
    done

    AC_MSG_CHECKING([for a working CUDA toolkit, 12.0 or newer])
    cuda_cure="$NVCC is older than 12.0 or does not work; see config.log, or give --with-cuda=DIR"
    saved_CPPFLAGS=$CPPFLAGS
    CPPFLAGS="$CPPFLAGS $CUDA_CPPFLAGS"
    AC_COMPILE_IFELSE([AC_LANG_SOURCE([[#include <cuda.h>
                                        int new_enough[CUDA_VERSION >= 12000 ? 1 : -1];]])],
      [echo '__global__ void kernel() {}' > conftest.cu
       AS_IF(["$NVCC" $NVCCFLAGS -c conftest.cu -o conftest.o >&AS_MESSAGE_LOG_FD 2>&1],
             [have_cuda=yes])])
    CPPFLAGS=$saved_CPPFLAGS
    rm -f conftest.cu conftest.o
    AC_MSG_RESULT([$have_cuda])
  ])
])

# Each architecture gets machine code, and PTX so that newer cards run it too.
AC_DEFUN([_RIGEL_CUDA_ARCH], [
  AC_DEFINE([HAVE_CUDA], [1], [Define if the CUDA toolkit is used.])
  cuda_known=`"$NVCC" --list-gpu-code | sed 's/^sm_//' | tr '\n' ' '`
  cuda_archs=`echo "$with_cuda_arch" | tr 'A-Z,;' 'a-z  ' | sed 's/sm_//g; s/\.//g'`
  AS_IF([test -z "$cuda_archs"], [
    for arch in `nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | tr -d . | sort -u`; do
      AS_CASE([" $cuda_known"], [*" $arch "*], [cuda_archs="$cuda_archs $arch"])
    done])
  AS_IF([test -z "$cuda_archs"], [cuda_archs="75 90"])
  for arch in $cuda_archs; do
    AS_CASE([" $cuda_known"], [*" ${arch%@<:@af@:>@} "*], [],
      [AC_MSG_ERROR([--with-cuda-arch: this nvcc cannot build for $arch; it knows $cuda_known])])
    CUDA_ARCH_FLAGS="$CUDA_ARCH_FLAGS -gencode arch=compute_$arch,code=sm_$arch"
    CUDA_ARCH_FLAGS="$CUDA_ARCH_FLAGS -gencode arch=compute_$arch,code=compute_$arch"
  done
  AS_CASE([" $cuda_known"], [*" 103 "*], [cuda_families=yes], [cuda_families=no])
  cuda_summary="yes ($NVCC; kernels for `echo $cuda_archs`)"
])
