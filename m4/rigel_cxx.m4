# RIGEL_CXX: whether a C++17 compiler is there. Only examples, benchmarks and tests need one.
# Sets HAVE_CXX and have_cxx.
AC_DEFUN([RIGEL_CXX], [
  AC_MSG_CHECKING([whether $CXX builds C++17])
  rigel_saved_CXXFLAGS=$CXXFLAGS
  CXXFLAGS="-std=c++17 $CXXFLAGS"
  AC_LANG_PUSH([C++])
  AC_LINK_IFELSE([AC_LANG_PROGRAM([#include <optional>], [std::optional<int> none;])],
    [have_cxx=yes], [have_cxx=no])
  AC_LANG_POP([C++])
  CXXFLAGS=$rigel_saved_CXXFLAGS
  AC_MSG_RESULT([$have_cxx])
  AM_CONDITIONAL([HAVE_CXX], [test "$have_cxx" = yes])
])
