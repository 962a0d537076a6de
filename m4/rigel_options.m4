# What the optional parts share. The macro of part NAME sets have_NAME, and then either NAME_summary
# or NAME_cure, which says how to turn the part on.

# RIGEL_SWITCH(NAME, WHAT, HOW TO CHOOSE): sets with_NAME to yes, no or check.
AC_DEFUN([RIGEL_SWITCH], [
  AC_ARG_WITH([$1],
    [AS_HELP_STRING([--with-$1], [build $2 (default: if it can be built)])], [], [with_$1=check])
  AS_CASE([$with_$1], [yes|no|check], [], [AC_MSG_ERROR([--with-$1 takes no value: $3])])
])

# RIGEL_CONCLUDE(NAME): sets NAME_summary for a part that is off, or stops if it was asked for.
AC_DEFUN([RIGEL_CONCLUDE], [
  AS_IF([test "$have_$1" = yes], [],
    [test "$with_$1" = no], [$1_summary="no: leave out --without-$1"],
    [test "$with_$1" = check], [$1_summary="no: $$1_cure"],
    [AC_MSG_ERROR([--with-$1 cannot be honoured: $$1_cure])])
])
