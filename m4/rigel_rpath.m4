# RIGEL_RPATH: sets PC_RPATH, with which the .pc files make a program find the libraries when it
# runs. nvcc refuses -Wl flags, and every compiler takes -Xlinker.
AC_DEFUN([RIGEL_RPATH], [
  AC_ARG_ENABLE([rpath],
    [AS_HELP_STRING([--disable-rpath],
      [pkg-config gives programs no run path (default: it does, unless the prefix is /usr)])],
    [], [AS_CASE([$prefix], [/usr|/usr/|/|''], [enable_rpath=no], [enable_rpath=yes])])
  PC_RPATH=
  AS_IF([test "$enable_rpath" != no], [PC_RPATH='-Xlinker -rpath=${libdir}'])
  AC_SUBST([PC_RPATH])
])
