AC_PREREQ([2.69])
AC_INIT([Rigel], [0.1.0], [], [rigel])
AC_CONFIG_SRCDIR([include/rigel.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_CANONICAL_HOST
AS_CASE([$host_os], [linux*], [], [AC_MSG_ERROR([Rigel runs on Linux only])])

AC_PROG_CC
AC_PROG_CXX
AM_PROG_AR
: "${ARFLAGS=cr}" "${AR_FLAGS=cr}"
AC_SUBST([ARFLAGS])
LT_INIT([disable-static])
PKG_PROG_PKG_CONFIG
PKG_INSTALLDIR

PKG_CHECK_MODULES([HWLOC], [hwloc >= 2.0], [],
  [AC_MSG_ERROR([hwloc 2 is needed (Debian: libhwloc-dev, Fedora: hwloc-devel)])])
AC_SEARCH_LIBS([dladdr1], [dl])

PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes], [have_cmocka=no])
PKG_CHECK_MODULES([JANSSON], [jansson], [have_jansson=yes], [have_jansson=no])
AS_IF([test "$have_cmocka$have_jansson" = yesyes],
  [have_tests=yes], [have_tests="no (install cmocka and jansson)"])
AM_CONDITIONAL([HAVE_TESTS], [test "$have_tests" = yes])

PKG_CHECK_MODULES([PNG], [libpng >= 1.6], [have_png=yes],
  [have_png="no (install libpng; Debian: libpng-dev, Fedora: libpng-devel)"])
AM_CONDITIONAL([HAVE_PNG], [test "$have_png" = yes])

RIGEL_WARNINGS
RIGEL_SANITIZER
RIGEL_CUDA
RIGEL_BLAS
RIGEL_FORTRAN
RIGEL_MPI
RIGEL_STARPU_LAYER

# The tests compare the StarPU layer with a real StarPU, which is not built for a sanitizer.
AS_IF([test -z "$SANITIZER_FLAGS"],
  [PKG_CHECK_MODULES([REFERENCE_STARPU], [starpu-1.3 < 1.4], [reference_starpu=1], [reference_starpu=0])],
  [reference_starpu=0])
AC_DEFINE_UNQUOTED([HAVE_REFERENCE_STARPU], [$reference_starpu], [1 if the tests can use StarPU.])
AM_CONDITIONAL([HAVE_REFERENCE_STARPU], [test "$reference_starpu" = 1])
AS_IF([test "$reference_starpu$have_mpi" = 1yes],
  [PKG_CHECK_MODULES([REFERENCE_STARPU_MPI], [starpumpi-1.3 < 1.4], [], [reference_starpu=0])],
  [reference_starpu=0])
AC_DEFINE_UNQUOTED([HAVE_REFERENCE_STARPU_MPI], [$reference_starpu], [The same for StarPU-MPI.])
AM_CONDITIONAL([HAVE_REFERENCE_STARPU_MPI], [test "$reference_starpu" = 1])

AC_CONFIG_FILES([Makefile rigel.pc])
AC_CONFIG_FILES([rigel-fortran.pc:frontends/fortran/rigel-fortran.pc.in])
AC_CONFIG_FILES([frontends/starpu/rigel-starpu.pc frontends/starpu/rigel-starpu-cpu.pc])
AC_CONFIG_FILES([rigel-mpi.pc:frontends/mpi/rigel-mpi.pc.in])
AC_CONFIG_FILES([frontends/starpu_mpi/rigel-starpumpi.pc
                 frontends/starpu_mpi/rigel-starpumpi-cpu.pc])
AC_OUTPUT

AC_MSG_NOTICE([Rigel $PACKAGE_VERSION
  prefix    $prefix
  CUDA      $cuda_summary
  Cholesky  $blas_summary
  rigel-sph $have_png
  Fortran   $fortran_summary
  MPI       $mpi_summary
  tests     $have_tests])
