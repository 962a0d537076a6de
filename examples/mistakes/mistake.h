/* What the programs in this folder share. docs/troubleshooting.md has the cure for each. */
#ifndef MISTAKE_H
#define MISTAKE_H

#include <rigel.h>

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Ends the program at the first error, with Rigel's message. */
static inline void check(rigel_status status) {
    if (status == RIGEL_OK)
        return;
    fprintf(stderr, "%s: %s\n", rigel_status_name(status), rigel_error_message());
    _Exit(EXIT_FAILURE);
}

static inline int do_nothing(const rigel_call *call) {
    (void)call;
    return 0;
}

static inline void need_gpu(void) {
    rigel_device_info device;
    if (rigel_device_count() > 0 && rigel_get_device(0, &device) == RIGEL_OK &&
        device.cuda_ordinal >= 0)
        return;
    fputs("This mistake needs a GPU.\n", stderr);
    exit(77);
}

#endif
