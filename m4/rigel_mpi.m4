# RIGEL_MPI: finds MPI-3 for librigel-mpi, which is optional. librigel never links it.
# Sets HAVE_MPI, MPI_CFLAGS, MPI_INCLUDES (the same as system folders), MPI_LIBS and mpi_summary.
AC_DEFUN([RIGEL_MPI], [
  AC_ARG_WITH([mpi],
    [AS_HELP_STRING([--without-mpi], [leave out the MPI front end])], [], [with_mpi=check])
  AC_ARG_VAR([MPI_CFLAGS], [compiler flags for MPI, overriding mpicc and pkg-config])
  AC_ARG_VAR([MPI_LIBS], [linker flags for MPI, overriding mpicc and pkg-config])

  have_mpi=no
  mpi_summary="no (--without-mpi)"
  AS_IF([test "$with_mpi" != no], [_RIGEL_MPI_FIND])
  AS_IF([test "$have_mpi" = no && test "$with_mpi" != no && test "$with_mpi" != check],
    [AC_MSG_ERROR([MPI was asked for: $mpi_summary])])

  MPI_INCLUDES=`echo " $MPI_CFLAGS" | sed 's/ -I/ -isystem /g'`
  AC_SUBST([MPI_INCLUDES])
  AM_CONDITIONAL([HAVE_MPI], [test "$have_mpi" = yes])
])

# The mpicc on the path comes first: on a cluster it is the module that the user loaded. With no
# flags from anywhere, CC itself may be a wrapper.
AC_DEFUN([_RIGEL_MPI_FIND], [
  AC_MSG_CHECKING([for MPI-3])
  AS_IF([test -n "$MPI_CFLAGS$MPI_LIBS"], [],
    [mpicc --showme:version >/dev/null 2>&1],
    [MPI_CFLAGS=`mpicc --showme:compile` MPI_LIBS=`mpicc --showme:link`],
    [for mpi_module in mpi-c ompi-c mpich; do
       $PKG_CONFIG --exists $mpi_module || continue
       MPI_CFLAGS=`$PKG_CONFIG --cflags $mpi_module` MPI_LIBS=`$PKG_CONFIG --libs $mpi_module`
       break
     done])
  saved_CPPFLAGS=$CPPFLAGS saved_LIBS=$LIBS
  CPPFLAGS="$CPPFLAGS $MPI_CFLAGS" LIBS="$MPI_LIBS $LIBS"
  AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <mpi.h>]],
                                  [[MPI_Request request;
                                    return MPI_Ibarrier(MPI_COMM_WORLD, &request);]])],
    [have_mpi=yes mpi_summary=yes
     AC_DEFINE([HAVE_MPI], [1], [Define if the MPI front end is built.])],
    [mpi_summary="no (Debian: libopenmpi-dev; or set MPI_CFLAGS and MPI_LIBS)"])
  CPPFLAGS=$saved_CPPFLAGS LIBS=$saved_LIBS
  AC_MSG_RESULT([$have_mpi])
])
