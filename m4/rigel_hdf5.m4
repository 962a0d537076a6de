# RIGEL_HDF5: finds serial HDF5 and zlib for librigel-store, which is optional.
# Sets HAVE_HDF5, HDF5_INCLUDES (as system folders), HDF5_LIBS and hdf5_summary.
AC_DEFUN([RIGEL_HDF5], [
  RIGEL_SWITCH([hdf5], [checkpoints], [PKG_CONFIG_PATH leads to HDF5])
  have_hdf5=no
  AS_IF([test "$with_hdf5" != no], [
    # Debian's hdf5.pc may stand for a parallel build, which would bring MPI into every program.
    hdf5_module=hdf5
    $PKG_CONFIG --exists hdf5-serial && hdf5_module=hdf5-serial
    PKG_CHECK_MODULES([HDF5], [$hdf5_module >= 1.10 zlib], [have_hdf5=yes], [:])])
  AS_IF([test "$have_hdf5" = yes], [
    AC_MSG_CHECKING([whether HDF5 links without MPI])
    saved_CPPFLAGS=$CPPFLAGS saved_LIBS=$LIBS
    CPPFLAGS="$CPPFLAGS $HDF5_CFLAGS" LIBS="$HDF5_LIBS $LIBS"
    AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <hdf5.h>
                                      #include <zlib.h>
                                      #ifdef H5_HAVE_PARALLEL
                                      #error
                                      #endif]], [[return H5open() + !zlibVersion();]])],
      [AC_DEFINE([HAVE_HDF5], [1], [Define if the library for checkpoints is built.])],
      [have_hdf5=no])
    CPPFLAGS=$saved_CPPFLAGS LIBS=$saved_LIBS
    AC_MSG_RESULT([$have_hdf5])])
  hdf5_summary=yes hdf5_cure="install serial HDF5 and zlib (Debian: libhdf5-dev)"
  RIGEL_CONCLUDE([hdf5])

  HDF5_INCLUDES=`echo " $HDF5_CFLAGS" | sed 's/ -I/ -isystem /g'`
  AC_SUBST([HDF5_INCLUDES])
  AM_CONDITIONAL([HAVE_HDF5], [test "$have_hdf5" = yes])
])
