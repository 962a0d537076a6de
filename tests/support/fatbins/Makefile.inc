# X.o and X.so in this folder define the CUDA body fixture_X, built with FIXTURE_X.
EXTRA_DIST += tests/support/fatbins/fixture.cu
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
FIXTURES_CPPFLAGS =
if HAVE_CUDA
FIXTURES_LINKED += $(patsubst %,tests/support/fatbins/%.o,sm80 sm90 sm90a ptx75 future)
FIXTURE_PLUGINS = $(patsubst %,tests/support/fatbins/%.so,shared separate80 separate90 separateptx)
FIXTURES_APART = $(FIXTURE_PLUGINS:.so=.o) tests/support/fatbins/lto.o
FIXTURE_FILES = $(FIXTURE_PLUGINS) $(FIXTURES_APART) tests/support/fatbins/both.a
if HAVE_CUDA_FAMILIES
FIXTURES_LINKED += $(patsubst %,tests/support/fatbins/%.o,sm100 sm100f speed size)
FIXTURES_CPPFLAGS += -DHAVE_CUDA_FAMILIES
endif
check_DATA += $(FIXTURE_FILES)
CLEANFILES += $(FIXTURES_LINKED) $(FIXTURE_FILES)

$(FIXTURES_LINKED) $(FIXTURES_APART): tests/support/fatbins/%.o: tests/support/fatbins/fixture.cu
	$(NVCC_COMPILE) -DNAME=fixture_$* $(FIXTURE_$*) $<
	@test $* != future || LC_ALL=C sed -i 's/^\.version [0-9]\.[0-9]/.version 9.9/' $@

$(FIXTURE_PLUGINS): tests/support/fatbins/%.so: tests/support/fatbins/%.o
	$(AM_V_GEN)$(NVCC) $(NVCCFLAGS) -shared -Xcompiler -fPIC $(FIXTURE_$*) -o $@ $<

tests/support/fatbins/both.a: tests/support/fatbins/sm80.o tests/support/fatbins/sm90.o
	$(AM_V_GEN)rm -f $@ && $(AR) cr $@ $^
endif
