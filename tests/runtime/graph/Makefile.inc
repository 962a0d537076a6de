SUITES += tests/graph_tests
tests_graph_tests_CPPFLAGS = $(SUITE_INCLUDES)
tests_graph_tests_CFLAGS = $(BASE_CFLAGS)
tests_graph_tests_LDFLAGS = $(IN_TREE)
tests_graph_tests_LDADD = $(SUITE_LIBS)
tests_graph_tests_SOURCES = \
	tests/runtime/graph/cancel.c \
	tests/runtime/graph/commuting.c \
	tests/runtime/graph/events.c \
	tests/runtime/graph/loans.c \
	tests/runtime/graph/overlaps.c \
	tests/runtime/graph/own_holds.c \
	tests/runtime/graph/poison.c \
	tests/runtime/graph/programs.c \
	tests/runtime/graph/scopes.c \
	tests/runtime/graph/tasks.c \
	tests/runtime/graph/threads.c
