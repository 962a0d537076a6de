# A program of its own, because scene.c replaces the clock.
SUITES += tests/policy_tests
tests_policy_tests_CPPFLAGS = $(SUITE_INCLUDES)
tests_policy_tests_CFLAGS = $(BASE_CFLAGS)
tests_policy_tests_LDFLAGS = $(IN_TREE)
tests_policy_tests_LDADD = $(SUITE_LIBS)
tests_policy_tests_SOURCES = \
	tests/runtime/policy/copies.c \
	tests/runtime/policy/eligibility.c \
	tests/runtime/policy/learning.c \
	tests/runtime/policy/lookahead.c \
	tests/runtime/policy/placement.c \
	tests/runtime/policy/scene.c \
	tests/runtime/policy/scene.h \
	tests/runtime/policy/waits.c
