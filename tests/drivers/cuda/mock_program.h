/* Runs Rigel on the mock CUDA driver. */
#ifndef RIGEL_TESTS_DRIVERS_MOCK_PROGRAM_H
#define RIGEL_TESTS_DRIVERS_MOCK_PROGRAM_H

#include "mock.h"
#include "support/harness.h"

extern const struct mock_cuda *mock;

/* Doubles each int of its one operand, on a CPU or on the mock. */
extern const rigel_codelet twice;

/* Loads the mock, and sets these variables in place of the earlier ones. */
void use_mock(const char *assignments);

/* From init to shutdown, a program that reaches every call of the driver if it has two devices.
 * Gives the first failure, whose message is then in `first_message`. Whatever Rigel calls good must
 * be right. */
rigel_status run_program(void);
extern char first_message[2048];

#endif
