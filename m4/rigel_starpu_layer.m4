# RIGEL_STARPU_LAYER: what rigel-starpu.pc adds for CUDA. After RIGEL_CUDA and RIGEL_BLAS.
# Programs get the CUDA libraries from StarPU's own file, so they get them from this one too.
AC_DEFUN([RIGEL_STARPU_LAYER], [
  STARPU_PC_CUDA_CFLAGS= STARPU_PC_CUDA_LIBS=
  AS_IF([test "$have_cuda" = yes], [
    STARPU_PC_CUDA_CFLAGS='-DSTARPU_USE_CUDA=1 -I${includedir}/rigel/starpu/with_cuda'
    STARPU_PC_CUDA_CFLAGS="$STARPU_PC_CUDA_CFLAGS`echo "$CUDA_CPPFLAGS" | sed 's/-isystem /-I/g'`"
    # nvcc refuses -Wl flags.
    for flag in $CUDA_LDFLAGS; do
      AS_CASE([$flag], [-L*], [STARPU_PC_CUDA_LIBS="$STARPU_PC_CUDA_LIBS $flag"])
    done
    saved_LIBS=$LIBS
    for library in cudart cublas cublasLt cusolver curand; do
      LIBS="$CUDA_LDFLAGS -l$library $saved_LIBS"
      AC_LINK_IFELSE([AC_LANG_PROGRAM([], [])],
        [STARPU_PC_CUDA_LIBS="$STARPU_PC_CUDA_LIBS -l$library"])
    done
    LIBS=$saved_LIBS
  ])
  AC_SUBST([STARPU_PC_CUDA_CFLAGS])
  AC_SUBST([STARPU_PC_CUDA_LIBS])
])
