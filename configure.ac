AC_PREREQ([2.69])
AC_INIT([Rigel], [0.1.0], [], [rigel])
AC_CONFIG_SRCDIR([include/rigel.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

dnl A misspelt option is an error, unless --disable-option-checking is given.
m4_divert_text([DEFAULTS], [enable_option_checking=fatal])

AC_CANONICAL_HOST
AS_CASE([$host_os], [linux*], [], [AC_MSG_ERROR([Rigel runs on Linux only])])

AC_PROG_CC
AC_PROG_CXX
AM_PROG_AR
: "${ARFLAGS=cr}" "${AR_FLAGS=cr}"
AC_SUBST([ARFLAGS])
LT_INIT([disable-static])
m4_ifndef([PKG_INSTALLDIR], [m4_fatal([install pkg-config, and run ./autogen.sh again])])
PKG_PROG_PKG_CONFIG
AS_IF([test -z "$PKG_CONFIG"],
  [AC_MSG_ERROR([pkg-config is needed (Debian: pkg-config, Fedora: pkgconf-pkg-config)])])
PKG_INSTALLDIR

PKG_CHECK_MODULES([HWLOC], [hwloc >= 2.0], [],
  [AC_MSG_ERROR([hwloc 2 is needed: install it (Debian: libhwloc-dev, Fedora: hwloc-devel),
or add the folder of its hwloc.pc to PKG_CONFIG_PATH])])
AC_SEARCH_LIBS([dladdr1], [dl])

RIGEL_WARNINGS
RIGEL_SANITIZER
RIGEL_ASSERTIONS
RIGEL_RPATH
RIGEL_CXX
RIGEL_CUDA
RIGEL_BLAS
RIGEL_PNG
RIGEL_FORTRAN
RIGEL_MPI
RIGEL_HDF5
RIGEL_STARPU_LAYER
RIGEL_TESTS

AC_CONFIG_FILES([Makefile rigel.pc])
AC_CONFIG_FILES([rigel-fortran.pc:frontends/fortran/rigel-fortran.pc.in])
AC_CONFIG_FILES([frontends/starpu/rigel-starpu.pc frontends/starpu/rigel-starpu-cpu.pc])
AC_CONFIG_FILES([rigel-mpi.pc:frontends/mpi/rigel-mpi.pc.in])
AC_CONFIG_FILES([rigel-store.pc:frontends/store/rigel-store.pc.in])
AC_CONFIG_FILES([frontends/starpu_mpi/rigel-starpumpi.pc
                 frontends/starpu_mpi/rigel-starpumpi-cpu.pc])
AC_OUTPUT

# Not a notice, which --quiet would hide.
cat <<_EOF

Rigel $PACKAGE_VERSION is configured to install in $prefix, with $CC.

  librigel, rigel   yes
  StarPU layer      yes
  CUDA              $cuda_summary
  MPI               $mpi_summary
  checkpoints       $hdf5_summary
  Fortran           $fortran_summary
  rigel-sph         $png_summary
  Cholesky example  $blas_summary
  tests             $tests_summary

_EOF
