# RIGEL_BLAS: the libraries of the Cholesky codelets, which are optional. After RIGEL_CUDA.
# Sets HAVE_BLAS, HAVE_CUDA_BLAS, BLAS_INCLUDES, BLAS_LIBS and blas_summary.
AC_DEFUN([RIGEL_BLAS], [
  RIGEL_SWITCH([blas], [the Cholesky example], [PKG_CONFIG_PATH leads to OpenBLAS and LAPACKE])
  have_blas=no
  AS_IF([test "$with_blas" != no], [
    PKG_CHECK_MODULES([BLAS], [openblas lapacke], [have_blas=yes],
      [blas_cure="install OpenBLAS and LAPACKE (Debian: libopenblas-dev liblapacke-dev)"])])
  BLAS_INCLUDES=`echo " $BLAS_CFLAGS" | sed 's/ -I/ -isystem /g'`
  AC_SUBST([BLAS_INCLUDES])

  have_cuda_blas=no
  blas_summary="yes, on CPUs; for GPUs, use a CUDA toolkit with cuBLAS and cuSOLVER"
  AS_IF([test "$have_blas$have_cuda" = yesyes], [
    AC_MSG_CHECKING([for cuBLAS and cuSOLVER])
    saved_CPPFLAGS=$CPPFLAGS saved_LIBS=$LIBS
    CPPFLAGS="$CPPFLAGS $CUDA_CPPFLAGS" LIBS="$CUDA_LDFLAGS -lcusolver -lcublas $LIBS"
    AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <cublas_v2.h>
                                      #include <cusolverDn.h>]],
                                    [[return cublasCreate(0) || cusolverDnCreate(0);]])],
      [have_cuda_blas=yes blas_summary="yes, on CPUs and GPUs"
       AC_DEFINE([HAVE_CUDA_BLAS], [1], [Define if cuBLAS and cuSOLVER are there.])])
    CPPFLAGS=$saved_CPPFLAGS LIBS=$saved_LIBS
    AC_MSG_RESULT([$have_cuda_blas])
  ])
  RIGEL_CONCLUDE([blas])
  AM_CONDITIONAL([HAVE_BLAS], [test "$have_blas" = yes])
  AM_CONDITIONAL([HAVE_CUDA_BLAS], [test "$have_cuda_blas" = yes])
])
