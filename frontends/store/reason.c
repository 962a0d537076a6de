#include "reason.h"

#include <stdarg.h>
#include <stdio.h>

static _Thread_local char reason[1024], sentence[2048];

void reason_set(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
}

const char *reason_text(void) {
    return reason;
}

const char *reason_in_full(const char *verb, const char *path) {
    snprintf(sentence, sizeof sentence, "cannot %s \"%.900s\": %s", verb, path ? path : "", reason);
    return sentence;
}

rigel_status reason_report(rigel_status status, const char *verb, const char *path) {
    return status ? rigel_refuse(status, reason_in_full(verb, path)) : RIGEL_OK;
}
