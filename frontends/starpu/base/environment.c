#include "base/environment.h"

#include <ctype.h>

bool read_number(const char *name, bool is_whole, double *value) {
    const char *text = getenv(name);
    if (!text || !*text)
        return true;
    char *end;
    *value = is_whole ? (double)strtol(text, &end, 10) : strtod(text, &end);
    while (end != text && isspace((unsigned char)*end))
        end++;
    return !*end;
}

char *starpu_getenv(const char *name) {
    return getenv(name);
}

static double number_or(call_site site, const char *name, double otherwise, bool is_whole) {
    double value = otherwise;
    if (!read_number(name, is_whole, &value) || (is_whole && (value < INT_MIN || value > INT_MAX)))
        die(site, "%s is \"%.100s\", which is no %s", name, getenv(name),
            is_whole ? "int" : "number");
    return value;
}

int starpu_get_env_number(const char *name) {
    return (int)number_or(UNSITED, name, -1, true);
}

int starpu_getenv_number(const char *name) {
    return (int)number_or(UNSITED, name, -1, true);
}

int starpu_get_env_number_default(const char *name, int otherwise) {
    return (int)number_or(UNSITED, name, otherwise, true);
}

int starpu_getenv_number_default(const char *name, int otherwise) {
    return (int)number_or(UNSITED, name, otherwise, true);
}

float starpu_get_env_float_default(const char *name, float otherwise) {
    return (float)number_or(UNSITED, name, (double)otherwise, false);
}

float starpu_getenv_float_default(const char *name, float otherwise) {
    return (float)number_or(UNSITED, name, (double)otherwise, false);
}

int starpu_rigel_seed(int seed) {
    return (int)number_or((call_site){.call = "starpu_seed"}, "STARPU_RAND_SEED", seed, true);
}

void starpu_get_version(int *major, int *minor, int *release) {
    *major = STARPU_MAJOR_VERSION;
    *minor = STARPU_MINOR_VERSION;
    *release = STARPU_RELEASE_VERSION;
}
