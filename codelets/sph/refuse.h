/* The solver's own errors, which reach the program through rigel_error_message(). */
#ifndef SPH_REFUSE_H
#define SPH_REFUSE_H

#include <rigel.h>

#include <stdarg.h>
#include <stdio.h>

__attribute__((format(printf, 1, 2))) static inline void sph_set_message(const char *format, ...) {
    char message[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    rigel_fail(message);
}

#define sph_refuse(status, ...) (sph_set_message(__VA_ARGS__), (status))

#define sph_out_of_memory(what) sph_refuse(RIGEL_ENOMEM, "out of memory for %s", what)

#endif
