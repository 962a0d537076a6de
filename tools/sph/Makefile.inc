if HAVE_PNG
SPH_TOOL_INCLUDES = $(CODELET_CPPFLAGS) $(PNG_CFLAGS)
SPH_TOOL_LIBS = tools/sph/libprogram.a $(SPH_LIBS) $(RIGEL_STORE_LIBS) $(PNG_LIBS) -lm

bin_PROGRAMS += tools/rigel-sph
tools_rigel_sph_CPPFLAGS = $(SPH_TOOL_INCLUDES)
tools_rigel_sph_LDADD = $(SPH_TOOL_LIBS)
if HAVE_MPI
# It loads this under a launcher, and does not link it.
EXTRA_tools_rigel_sph_DEPENDENCIES = librigel-mpi.la
endif
tools_rigel_sph_SOURCES = tools/sph/main.c

# All but main, so that the tests can give its parts made-up flows.
noinst_LIBRARIES += tools/sph/libprogram.a
tools_sph_libprogram_a_CPPFLAGS = $(SPH_TOOL_INCLUDES)
tools_sph_libprogram_a_SOURCES = \
	tools/sph/canvas.c \
	tools/sph/canvas.h \
	tools/sph/cases.c \
	tools/sph/cases.h \
	tools/sph/common.c \
	tools/sph/common.h \
	tools/sph/curve.c \
	tools/sph/curve.h \
	tools/sph/folder.c \
	tools/sph/folder.h \
	tools/sph/font.c \
	tools/sph/font.h \
	tools/sph/help.c \
	tools/sph/instruments.c \
	tools/sph/instruments.h \
	tools/sph/lengths.c \
	tools/sph/lengths.h \
	tools/sph/measurements.c \
	tools/sph/measurements.h \
	tools/sph/options.c \
	tools/sph/options.h \
	tools/sph/outline.c \
	tools/sph/outline.h \
	tools/sph/picture.c \
	tools/sph/picture.h \
	tools/sph/plot.c \
	tools/sph/plot.h \
	tools/sph/progress.c \
	tools/sph/progress.h \
	tools/sph/resume.h \
	tools/sph/run.c \
	tools/sph/run.h \
	tools/sph/score.c \
	tools/sph/score.h \
	tools/sph/score_column.c \
	tools/sph/score_spheric2.c \
	tools/sph/score_still.c \
	tools/sph/settings.c \
	tools/sph/settings.h \
	tools/sph/spacing.c \
	tools/sph/spacing.h \
	tools/sph/state.h \
	tools/sph/summary.c \
	tools/sph/summary.h \
	tools/sph/vtk.c \
	tools/sph/vtk.h
if HAVE_HDF5
tools_sph_libprogram_a_SOURCES += tools/sph/resume.c
endif
endif
