bin_PROGRAMS += tools/rigel
tools_rigel_SOURCES = \
	tools/commands.h \
	tools/info.c \
	tools/inspect.c \
	tools/main.c \
	tools/report.c \
	tools/report.h
tools_rigel_LDADD = librigel.la
