SUITES += tests/binary_tests tests/reader_tests
tests_binary_tests_CPPFLAGS = $(SUITE_INCLUDES) $(JANSSON_CFLAGS)
tests_binary_tests_CFLAGS = $(BASE_CFLAGS)
tests_binary_tests_LDFLAGS = $(IN_TREE)
tests_binary_tests_LDADD = $(FIXTURES_LINKED) $(SUITE_LIBS) $(JANSSON_LIBS)
EXTRA_tests_binary_tests_DEPENDENCIES = $(FIXTURES_LINKED)
tests_binary_tests_SOURCES = \
	tests/binaries/eligibility.c \
	tests/binaries/fixtures.c \
	tests/binaries/fixtures.h \
	tests/binaries/info.c \
	tests/binaries/inspect.c \
	tests/binaries/mistakes.c

tests_reader_tests_CPPFLAGS = $(SUITE_INCLUDES) -I$(srcdir)/runtime
tests_reader_tests_CFLAGS = $(BASE_CFLAGS)
tests_reader_tests_LDFLAGS = $(IN_TREE)
tests_reader_tests_LDADD = $(SUITE_INTERNAL_LIBS)
tests_reader_tests_SOURCES = tests/binaries/reader.c

# tests/binaries/X.o and X.so define the CUDA body fixture_X, built with FIXTURE_X.
EXTRA_DIST += tests/binaries/fixture.cu
FIXTURE_sm80 = -gencode arch=compute_80,code=sm_80
FIXTURE_sm90 = -gencode arch=compute_90,code=sm_90
FIXTURE_sm90a = -gencode arch=compute_90a,code=sm_90a
FIXTURE_ptx75 = -gencode arch=compute_75,code=compute_75
FIXTURE_future = $(FIXTURE_ptx75) --no-compress
FIXTURE_sm100 = -gencode arch=compute_100,code=sm_100 -gencode arch=compute_100,code=compute_100
FIXTURE_sm100f = -gencode arch=compute_100f,code=sm_100f
FIXTURE_speed = $(FIXTURE_sm90) -Xfatbin -compress-all --compress-mode=speed
FIXTURE_size = $(FIXTURE_sm90) -Xfatbin -compress-all --compress-mode=size
FIXTURE_shared = $(FIXTURE_sm90)
FIXTURE_separate80 = -rdc=true $(FIXTURE_sm80)
FIXTURE_separate90 = -rdc=true $(FIXTURE_sm90)
FIXTURE_separateptx = -rdc=true $(FIXTURE_sm80) -gencode arch=compute_80,code=compute_80
FIXTURE_lto = -rdc=true -gencode arch=compute_90,code=lto_90

FIXTURES_LINKED =
if HAVE_CUDA
FIXTURES_LINKED += $(patsubst %,tests/binaries/%.o,sm80 sm90 sm90a ptx75 future)
FIXTURE_PLUGINS = $(patsubst %,tests/binaries/%.so,shared separate80 separate90 separateptx)
FIXTURES_APART = $(FIXTURE_PLUGINS:.so=.o) tests/binaries/lto.o
FIXTURE_FILES = $(FIXTURE_PLUGINS) $(FIXTURES_APART) tests/binaries/both.a
if HAVE_CUDA_FAMILIES
FIXTURES_LINKED += $(patsubst %,tests/binaries/%.o,sm100 sm100f speed size)
tests_binary_tests_CPPFLAGS += -DHAVE_CUDA_FAMILIES
endif
check_DATA += $(FIXTURE_FILES)
CLEANFILES += $(FIXTURES_LINKED) $(FIXTURE_FILES)

$(FIXTURES_LINKED) $(FIXTURES_APART): tests/binaries/%.o: tests/binaries/fixture.cu
	$(NVCC_COMPILE) -DNAME=fixture_$* $(FIXTURE_$*) $<
	@test $* != future || LC_ALL=C sed -i 's/^\.version [0-9]\.[0-9]/.version 9.9/' $@

$(FIXTURE_PLUGINS): tests/binaries/%.so: tests/binaries/%.o
	$(AM_V_GEN)$(NVCC) $(NVCCFLAGS) -shared -Xcompiler -fPIC $(FIXTURE_$*) -o $@ $<

tests/binaries/both.a: tests/binaries/sm80.o tests/binaries/sm90.o
	$(AM_V_GEN)rm -f $@ && $(AR) cr $@ $^
endif
