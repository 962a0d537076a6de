# RIGEL_WARNINGS: sets WARNING_CFLAGS, and STRICT_CFLAGS for everything but the tests.
AC_DEFUN([RIGEL_WARNINGS], [
  AC_ARG_ENABLE([werror],
    [AS_HELP_STRING([--enable-werror], [for developers: strict warnings, as errors])])
  WARNING_CFLAGS="-Wall -Wextra"
  STRICT_CFLAGS=
  AS_IF([test "$enable_werror" = yes], [
    STRICT_CFLAGS="-Werror -Wpedantic -Wconversion -Wshadow -Wstrict-prototypes"
    STRICT_CFLAGS="$STRICT_CFLAGS -Wmissing-prototypes -Wformat=2 -Wundef -Wvla -Wwrite-strings"
    STRICT_CFLAGS="$STRICT_CFLAGS -Wdouble-promotion"])
  AC_SUBST([WARNING_CFLAGS])
  AC_SUBST([STRICT_CFLAGS])
])

# RIGEL_SANITIZER: sets SANITIZER_FLAGS, for compiling and linking.
AC_DEFUN([RIGEL_SANITIZER], [
  AC_ARG_ENABLE([sanitizer],
    [AS_HELP_STRING([--enable-sanitizer=KIND], [address (with undefined behaviour) or thread])])
  AS_CASE([${enable_sanitizer:-no}],
    [address], [SANITIZER_FLAGS="-fsanitize=address,undefined -fno-sanitize-recover=all"],
    [thread], [SANITIZER_FLAGS="-fsanitize=thread"],
    [no], [SANITIZER_FLAGS=],
    [AC_MSG_ERROR([--enable-sanitizer takes address or thread])])
  AC_SUBST([SANITIZER_FLAGS])
  AM_CONDITIONAL([SANITIZED], [test -n "$SANITIZER_FLAGS"])
])

# RIGEL_ASSERTIONS: sets ASSERT_CPPFLAGS, for the runtime and the tests that reach inside it.
# They are on by default in a build with a sanitizer.
AC_DEFUN([RIGEL_ASSERTIONS], [
  AC_ARG_ENABLE([assertions],
    [AS_HELP_STRING([--enable-assertions], [for developers: check locks and phases, at a cost])])
  AS_IF([test "${enable_assertions:-${enable_sanitizer:-no}}" = no],
    [ASSERT_CPPFLAGS=-DNDEBUG], [ASSERT_CPPFLAGS=])
  AC_SUBST([ASSERT_CPPFLAGS])
])
