SUITES += tests/replay_tests
tests_replay_tests_CPPFLAGS = $(SUITE_INCLUDES)
tests_replay_tests_CFLAGS = $(BASE_CFLAGS)
tests_replay_tests_LDFLAGS = $(IN_TREE)
tests_replay_tests_LDADD = $(SUITE_LIBS)
tests_replay_tests_SOURCES = tests/runtime/replay/replay.c
