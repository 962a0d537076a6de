SUITES += tests/store_tests
EXTRA_DIST += tests/frontends/store/format1.h5 tests/frontends/store/read.py
tests_store_tests_CFLAGS = $(BASE_CFLAGS)
tests_store_tests_CXXFLAGS = $(LAMBDA_CXXFLAGS)
tests/frontends/store/%from_cxx.o: override CXXFLAGS += -O0
tests_store_tests_LDFLAGS = $(IN_TREE)
tests_store_tests_CPPFLAGS = $(SUITE_INCLUDES) -DSOURCE_FOLDER='"$(abs_srcdir)"'
tests_store_tests_LDADD = $(SUITE_LIBS) $(RIGEL_STORE_LIBS)
if HAVE_HDF5
tests_store_tests_SOURCES = \
	tests/frontends/store/common.c \
	tests/frontends/store/common.h \
	tests/frontends/store/disk.c \
	tests/frontends/store/disk.h \
	tests/frontends/store/failures.c \
	tests/frontends/store/files.c \
	tests/frontends/store/from_cxx.cpp \
	tests/frontends/store/round_trips.c
else
tests_store_tests_SOURCES = tests/frontends/store/absent.c
endif
