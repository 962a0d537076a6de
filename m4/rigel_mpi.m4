# RIGEL_MPI: finds MPI-3 for librigel-mpi, which is optional. librigel never links it.
# Sets HAVE_MPI, MPI_CFLAGS, MPI_INCLUDES (the same as system folders), MPI_LIBS and mpi_summary.
AC_DEFUN([RIGEL_MPI], [
  AC_ARG_WITH([mpi],
    [AS_HELP_STRING([--with-mpi@<:@=DIR@:>@], [use the MPI in DIR (default: look for one)])],
    [], [with_mpi=check])
  AC_ARG_VAR([MPI_CFLAGS], [compiler flags for MPI, overriding mpicc and pkg-config])
  AC_ARG_VAR([MPI_LIBS], [linker flags for MPI, overriding mpicc and pkg-config])

  have_mpi=no
  AS_IF([test "$with_mpi" != no], [_RIGEL_MPI_FIND])
  RIGEL_CONCLUDE([mpi])

  MPI_INCLUDES=`echo " $MPI_CFLAGS" | sed 's/ -I/ -isystem /g'`
  AC_SUBST([MPI_INCLUDES])
  AM_CONDITIONAL([HAVE_MPI], [test "$have_mpi" = yes])
])

# The mpicc on the path comes first: on a cluster it is the module that the user loaded. With no
# flags from anywhere, CC itself may be a wrapper.
AC_DEFUN([_RIGEL_MPI_FIND], [
  AC_MSG_CHECKING([for MPI-3])
  AS_CASE([$with_mpi], [yes|check], [mpicc=mpicc], [mpicc=$with_mpi/bin/mpicc])
  mpi_source=$CC
  AS_IF([test -n "$MPI_CFLAGS$MPI_LIBS"], [mpi_source="MPI_CFLAGS and MPI_LIBS"],
    ["$mpicc" --showme:version >/dev/null 2>&1],
    [MPI_CFLAGS=`"$mpicc" --showme:compile` MPI_LIBS=`"$mpicc" --showme:link`
     mpi_source=`command -v "$mpicc"`],
    [mpi_command=`"$mpicc" -show 2>/dev/null`],
    [# MPICH and its kin show one whole command.
     for flag in $mpi_command; do
       AS_CASE([$flag], [-I*|-D*], [MPI_CFLAGS="$MPI_CFLAGS $flag"],
         [-L*], [MPI_LIBS="$MPI_LIBS $flag -Wl,-rpath,${flag@%:@-L}"],
         [-l*], [MPI_LIBS="$MPI_LIBS $flag"])
     done
     mpi_source=`command -v "$mpicc"`],
    [test "$mpicc" != mpicc],
    [AC_MSG_ERROR([--with-mpi cannot be honoured: name the folder that holds bin/mpicc])],
    [for mpi_module in mpi-c ompi-c mpich; do
       $PKG_CONFIG --exists $mpi_module || continue
       MPI_CFLAGS=`$PKG_CONFIG --cflags $mpi_module` MPI_LIBS=`$PKG_CONFIG --libs $mpi_module`
       mpi_source=$mpi_module.pc
       break
     done])
  saved_CPPFLAGS=$CPPFLAGS saved_LIBS=$LIBS
  CPPFLAGS="$CPPFLAGS $MPI_CFLAGS" LIBS="$MPI_LIBS $LIBS"
  AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <mpi.h>]],
                                  [[MPI_Request request;
                                    return MPI_Ibarrier(MPI_COMM_WORLD, &request);]])],
    [have_mpi=yes mpi_summary="yes (from $mpi_source)"
     AC_DEFINE([HAVE_MPI], [1], [Define if the MPI front end is built.])],
    [mpi_cure="install MPI-3 (Debian: libopenmpi-dev), or give --with-mpi=DIR"])
  CPPFLAGS=$saved_CPPFLAGS LIBS=$saved_LIBS
  AC_MSG_RESULT([$have_mpi])
])
