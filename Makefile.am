# One non-recursive build. Each folder adds its part in a fragment.
ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -D_GNU_SOURCE -include config.h -I$(srcdir)/include
BASE_CFLAGS = -std=c11 -pthread $(WARNING_CFLAGS) $(SANITIZER_FLAGS)
AM_CFLAGS = $(BASE_CFLAGS) $(STRICT_CFLAGS)
# For the programs that use rigel.hpp.
LAMBDA_CXXFLAGS = -std=c++17 -pthread $(WARNING_CFLAGS) $(SANITIZER_FLAGS) $(filter -Werror,$(STRICT_CFLAGS))
AM_LDFLAGS = -pthread $(SANITIZER_FLAGS)

include_HEADERS = include/rigel.h include/rigel.hpp
pkginclude_HEADERS = include/rigel/cublas.h include/rigel/cuda.h include/rigel/cuda_body.h \
	include/rigel/cusolver.h include/rigel/ext.h
cppincludedir = $(pkgincludedir)/cpp
cppinclude_HEADERS = include/rigel/cpp/access.hpp include/rigel/cpp/closure.hpp \
	include/rigel/cpp/control.hpp include/rigel/cpp/data.hpp include/rigel/cpp/error.hpp \
	include/rigel/cpp/kernels.hpp include/rigel/cpp/loops.hpp include/rigel/cpp/partition.hpp \
	include/rigel/cpp/recording.hpp include/rigel/cpp/submit.hpp include/rigel/cpp/task.hpp \
	include/rigel/cpp/view.hpp
pkgconfig_DATA = rigel.pc

bin_PROGRAMS =
noinst_PROGRAMS =
check_PROGRAMS =
noinst_LIBRARIES =
noinst_LTLIBRARIES =
CLEANFILES =
EXTRA_DIST = .ci .clang-format .clang-tidy autogen.sh CHANGELOG.md README.md abi docs scripts
# pip builds the Python package.
EXTRA_DIST += pyproject.toml bench/python examples/python frontends/python tests/frontends/python

# CUDA sources. Programs are linked by the C compiler, with the static runtime as nvcc would.
NVCC_COMPILE = $(AM_V_GEN)$(MKDIR_P) $(@D) && $(NVCC) -O2 -Xcompiler -fPIC,-Wall \
	-I$(srcdir)/include -I$(srcdir)/codelets -MMD -MP -MF $@.deps $(NVCCFLAGS) -c -o $@
.cu.o:
	$(NVCC_COMPILE) $(CUDA_ARCH_FLAGS) $<
NVCC_LAMBDAS = $(CUDA_ARCH_FLAGS) -x cu -std=c++17 --extended-lambda
CUDA_DEPS = $(wildcard */*.o.deps */*/*.o.deps */*/*/*.o.deps)
CLEANFILES += $(CUDA_DEPS)
-include $(CUDA_DEPS)

if HAVE_CUDA
CUDART_LIBS = $(CUDA_LDFLAGS) -lcudart_static -lstdc++ -ldl -lrt
endif

# In a checkout, a tarball must hold what git tracks and nothing else.
dist-hook:
	@find $(distdir) -name __pycache__ -prune -exec rm -rf {} +
	@test ! -e $(srcdir)/.git || $(srcdir)/scripts/release.d/contents $(abs_builddir)/$(distdir)

# The loader finds libraries in its own folders through a cache, which only root can renew.
RENEW_LOADER_CACHE = PATH=$$PATH:/sbin:/usr/sbin; \
	if test -z "$(DESTDIR)" && ldconfig -NXv 2>/dev/null | grep -q '^$(libdir):'; then \
		ldconfig 2>/dev/null || echo "As root, run: ldconfig"; \
	fi
install-exec-hook:
	@$(RENEW_LOADER_CACHE)
uninstall-hook: uninstall-starpu-prefixes
	@$(RENEW_LOADER_CACHE)
	@for folder in "$(pkgincludedir)" "$(cmakedir)"; do \
		test ! -d "$(DESTDIR)$$folder" || find "$(DESTDIR)$$folder" -type d -empty -delete; \
	done
install-data-hook: install-starpu-prefixes
	@test -n "$(DESTDIR)" || test "`$(PKG_CONFIG) --variable=libdir rigel`" = "$(libdir)" || \
		printf '\nSo that builds find Rigel:\n  %s\n  %s\n' \
		'export PKG_CONFIG_PATH=$(pkgconfigdir)$${PKG_CONFIG_PATH:+:$$PKG_CONFIG_PATH}' \
		'cmake -DRigel_DIR=$(cmakedir) ...'

include runtime/Makefile.inc
include drivers/Makefile.inc
include codelets/Makefile.inc
include frontends/common/Makefile.inc
include frontends/fortran/Makefile.inc
include frontends/mpi/Makefile.inc
include frontends/store/Makefile.inc
include cmake/Makefile.inc
include frontends/starpu/Makefile.inc
include frontends/starpu/data/Makefile.inc
include frontends/starpu_mpi/Makefile.inc
include tools/Makefile.inc
include tools/sph/Makefile.inc
include man/Makefile.inc
include examples/Makefile.inc
include examples/cg/Makefile.inc
include examples/heat/Makefile.inc
if HAVE_CXX
include examples/cpp/Makefile.inc
endif
include examples/fortran/Makefile.inc
include examples/mpi/Makefile.inc
# A benchmark means nothing under a sanitizer.
if !SANITIZED
include bench/Makefile.inc
if HAVE_CXX
include bench/lambdas/Makefile.inc
endif
include bench/mpi/Makefile.inc
endif
include tests/Makefile.inc
