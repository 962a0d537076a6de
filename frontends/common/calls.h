/* Calling librigel on behalf of a program that called a front end. Any thread. */
#ifndef RIGEL_COMMON_CALLS_H
#define RIGEL_COMMON_CALLS_H

#include <rigel/ext.h>

#include <string.h>

/* For a call whose failure the program need not hear of. Rigel prints unread messages at shutdown,
 * so this reads the message. Returns `status`. */
static inline rigel_status tolerate(rigel_status status) {
    if (status)
        rigel_error_message();
    return status;
}

/* The first half of CALL_NAMED. Returns the name to restore. */
static inline const char *begin_named_call(const char *name, bool keeps_outer) {
    const char *outer = rigel_set_call_name(name);
    if (outer && keeps_outer)
        rigel_set_call_name(outer);
    return outer;
}

/* Evaluates `call`, which gives a rigel_status, while Rigel's messages name the front end's call
 * `name` in its place. With `keeps_outer`, a name that another front end has set already stays,
 * since that is the call which the program made. */
#define CALL_NAMED(name, keeps_outer, call)                           \
    __extension__({                                                   \
        const char *outer_name = begin_named_call(name, keeps_outer); \
        rigel_status call_status = (call);                            \
        rigel_set_call_name(outer_name);                              \
        call_status;                                                  \
    })

/* The value in force of a setting such as "RIGEL_LOG"; "" if Rigel is not running. */
static inline const char *setting_value(const char *wanted) {
    const char *name, *value, *source;
    for (int i = 0; rigel_get_setting(i, &name, &value, &source); i++)
        if (strcmp(name, wanted) == 0)
            return value;
    return "";
}

#endif
