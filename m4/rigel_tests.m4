# RIGEL_TESTS: what the tests alone need. After RIGEL_SANITIZER, RIGEL_CXX and RIGEL_MPI.
# Sets HAVE_TESTS, HAVE_REFERENCE_STARPU, HAVE_REFERENCE_STARPU_MPI, tests_cure and tests_summary.
AC_DEFUN([RIGEL_TESTS], [
  tests_lack=
  PKG_CHECK_MODULES([CMOCKA], [cmocka], [], [tests_lack="$tests_lack libcmocka-dev"])
  PKG_CHECK_MODULES([JANSSON], [jansson], [], [tests_lack="$tests_lack libjansson-dev"])
  AS_IF([test "$have_cxx" = no], [tests_lack="$tests_lack g++"])
  AS_IF([test -z "$tests_lack"], [tests_summary="yes (make check)"],
    [tests_cure="install the Debian packages or their equivalents:$tests_lack"
     tests_summary="no: $tests_cure"])
  AC_SUBST([tests_cure])
  AM_CONDITIONAL([HAVE_TESTS], [test -z "$tests_lack"])
  _RIGEL_REFERENCE_STARPU
])

# The tests compare the StarPU layer with a real StarPU, which is not built for a sanitizer.
AC_DEFUN([_RIGEL_REFERENCE_STARPU], [
  AS_IF([test -z "$SANITIZER_FLAGS"],
    [PKG_CHECK_MODULES([REFERENCE_STARPU], [starpu-1.3 < 1.4],
      [reference_starpu=1], [reference_starpu=0])],
    [reference_starpu=0])
  AC_DEFINE_UNQUOTED([HAVE_REFERENCE_STARPU], [$reference_starpu], [1 if the tests can use StarPU.])
  AM_CONDITIONAL([HAVE_REFERENCE_STARPU], [test "$reference_starpu" = 1])
  AS_IF([test "$reference_starpu$have_mpi" = 1yes],
    [PKG_CHECK_MODULES([REFERENCE_STARPU_MPI], [starpumpi-1.3 < 1.4], [], [reference_starpu=0])],
    [reference_starpu=0])
  AC_DEFINE_UNQUOTED([HAVE_REFERENCE_STARPU_MPI], [$reference_starpu], [The same for StarPU-MPI.])
  AM_CONDITIONAL([HAVE_REFERENCE_STARPU_MPI], [test "$reference_starpu" = 1])
])
