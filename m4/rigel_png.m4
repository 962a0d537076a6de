# RIGEL_PNG: finds libpng for rigel-sph, which is optional.
# Sets HAVE_PNG, PNG_CFLAGS, PNG_LIBS and png_summary.
AC_DEFUN([RIGEL_PNG], [
  RIGEL_SWITCH([png], [rigel-sph], [PKG_CONFIG_PATH leads to libpng])
  have_png=no
  AS_IF([test "$with_png" != no], [
    PKG_CHECK_MODULES([PNG], [libpng >= 1.6], [have_png=yes png_summary=yes],
      [png_cure="install libpng (Debian: libpng-dev, Fedora: libpng-devel)"])])
  RIGEL_CONCLUDE([png])
  AM_CONDITIONAL([HAVE_PNG], [test "$have_png" = yes])
])
