bin_PROGRAMS += tools/rigel
tools_rigel_SOURCES = \
	tools/commands.h \
	tools/common.c \
	tools/common.h \
	tools/info.c \
	tools/inspect.c \
	tools/main.c \
	tools/picture.c \
	tools/picture.h \
	tools/protobuf.c \
	tools/protobuf.h \
	tools/report.c \
	tools/report.h \
	tools/svg.c \
	tools/svg.h \
	tools/table.c \
	tools/table.h \
	tools/timeline.c \
	tools/traces.c \
	tools/traces.h
tools_rigel_LDADD = librigel.la
