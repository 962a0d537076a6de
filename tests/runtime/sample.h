/* A program that uses most of the API and carries on whatever fails. It aborts if it is ever handed
 * a wrong value with a success status. */
#ifndef RIGEL_TESTS_SAMPLE_H
#define RIGEL_TESTS_SAMPLE_H

#include <rigel.h>

struct outcome {
    int tasks; /* that it tried to submit */
    int errors;
    unsigned statuses;    /* a bit for each that a call returned */
    char messages[16384]; /* as many as fit */
};

/* The body of task number `failing_task`, counted from 1, returns 7. */
const struct outcome *run_sample(int failing_task);

#endif
