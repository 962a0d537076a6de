/* Commands, files and installs, for tests that use Rigel from the outside. */
#ifndef RIGEL_TESTS_SHELL_H
#define RIGEL_TESTS_SHELL_H

#include "support/harness.h"

#ifdef __cplusplus
extern "C" {
#endif

/* run_command, for one that must exit with `status`, or with 0. */
const char *shell(int status, const char *command);
const char *succeed(const char *command);

/* Skips the test unless the program is on the PATH. */
void require_program(const char *name);

/* Moves into an empty folder, and gives its path. It is removed at exit, but not after a failure.
 * A later call gives the same one. */
const char *enter_scratch_folder(void);

/* Enters that folder and runs `make install` into it, or skips the test. Gives the folder of the
 * libraries, which the loader and pkg-config then search. */
const char *install_in_scratch_folder(void);

void write_bytes(const char *path, const void *bytes, size_t size);
void write_file(const char *path, const char *text);

/* With a NUL after it; valid until the next call. `size` may be NULL. */
char *read_file(const char *path, size_t *size);

#ifdef __cplusplus
}
#endif

#endif
