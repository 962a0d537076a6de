# RIGEL_FORTRAN: finds a Fortran compiler, which is optional. Automake and libtool are not told of
# it, so its runtime library cannot end up in librigel.
# Sets HAVE_FORTRAN, FC, FCFLAGS, BASE_FCFLAGS, STRICT_FCFLAGS, USER_FCFLAGS and fortran_summary.
AC_DEFUN([RIGEL_FORTRAN], [
  RIGEL_SWITCH([fortran], [the Fortran module], [FC names the compiler])
  AC_ARG_VAR([FC], [the Fortran compiler])
  AC_ARG_VAR([FCFLAGS], [flags for the Fortran compiler])
  # Optimising under a sanitizer is slow.
  AS_IF([test -n "$SANITIZER_FLAGS"], [: "${FCFLAGS=-g}"], [: "${FCFLAGS=-g -O2}"])

  have_fortran=no
  AS_IF([test "$with_fortran" != no], [_RIGEL_FORTRAN_FIND])
  AS_IF([test "$have_fortran" = yes], [_RIGEL_FORTRAN_FLAGS])
  RIGEL_CONCLUDE([fortran])

  AM_CONDITIONAL([HAVE_FORTRAN], [test "$have_fortran" = yes])
  AC_SUBST([BASE_FCFLAGS])
  AC_SUBST([STRICT_FCFLAGS])
  AC_SUBST([USER_FCFLAGS])
])

AC_DEFUN([_RIGEL_FORTRAN_FIND], [
  AC_CHECK_PROGS([FC], [gfortran ifx nvfortran flang flang-new])
  fortran_cure="install gfortran, or name a compiler with FC=..."
  AS_IF([test -n "$FC"], [
    AC_MSG_CHECKING([whether $FC has the C interoperability of Fortran 2018])
    cat > conftest.F90 <<_EOF
program conftest
    interface
        subroutine take(anything) bind(C)
            type(*) :: anything
        end subroutine
    end interface
end program
_EOF
    AS_IF([$FC $FCFLAGS -fPIC conftest.F90 -o conftest >&AS_MESSAGE_LOG_FD 2>&1],
      [have_fortran=yes fortran_summary="yes ($FC)"],
      [fortran_cure="$FC is too old or does not work; see config.log, or name another with FC=..."])
    rm -f conftest conftest.F90 conftest.o
    AC_MSG_RESULT([$have_fortran])
  ])
])

# USER_FCFLAGS is for programs: RIGEL_HERE holds a path, which may take a line past 132 columns.
AC_DEFUN([_RIGEL_FORTRAN_FLAGS], [
  AC_DEFINE_UNQUOTED([FORTRAN_COMPILER], ["$FC"], [The compiler of the Fortran module, if any.])
  AS_IF([$FC --version 2>&1 | grep '^GNU Fortran' >/dev/null], [
    USER_FCFLAGS="-ffree-line-length-none"
    BASE_FCFLAGS="$USER_FCFLAGS -Wall $SANITIZER_FLAGS"
    AS_IF([test "$enable_werror" = yes], [
      STRICT_FCFLAGS="-std=f2018 -Werror -Wextra -Wpedantic -Wimplicit-interface"
      STRICT_FCFLAGS="$STRICT_FCFLAGS -Wimplicit-procedure -fimplicit-none"])])
])
