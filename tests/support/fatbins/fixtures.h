/* fixture.cu in each way that Makefile.inc builds it. */
#ifndef RIGEL_TESTS_FIXTURES_H
#define RIGEL_TESTS_FIXTURES_H

#include "support/codelets.h"
#include "support/shell.h"

struct fixture {
    const char *file;
    const char *runs_on;         /* those of `architectures` that can load it */
    const rigel_cuda_body *body; /* NULL in a library */
};

extern const struct fixture fixtures[]; /* ends with a NULL file */
extern const int architectures[8];

/* Skips the test in a build without CUDA. */
void need_fixtures(void);

const char *fixture_path(const char *file);

/* Adds one to each element of its operand, on any kind of worker. It is named after the file. */
rigel_codelet fixture_codelet(const char *file);

/* Runs the rigel tool, checks its exit status and gives its output. */
const char *tool(const char *arguments, int wanted_status);

#endif
