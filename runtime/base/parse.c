#include "base/parse.h"

#include "base/status.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static const char SPACE[] = " \t\r\n";

char *parse_trim(char *text) {
    text += strspn(text, SPACE);
    size_t length = strlen(text);
    while (length && strchr(SPACE, text[length - 1]))
        text[--length] = '\0';
    return text;
}

char *parse_item(char **rest, const char *separators) {
    for (char *item; (item = strsep(rest, separators));) {
        item = parse_trim(item);
        if (*item)
            return item;
    }
    return NULL;
}

char *parse_option(char **key) {
    char *value = *key;
    *key = parse_trim(strsep(&value, "="));
    return value ? parse_trim(value) : NULL;
}

rigel_status parse_count(const char *text, int least, int most, int *count) {
    char *end;
    long long value = strtoll(text, &end, 10);
    if (end == text || *end || value < least || value > most)
        return fail(RIGEL_EINVAL, "expected a whole number from %d to %d, not %s", least, most,
                    quoted(text).chars);
    *count = (int)value;
    return RIGEL_OK;
}

/* Reads a non-negative decimal number and returns what follows it, or NULL. strtod would follow
 * the program's locale, and take "nan" and "0x1p3". */
static const char *read_number(const char *text, double *value) {
    int digits = 0;
    long exponent = 0;
    bool in_fraction = false;
    *value = 0;
    for (text += *text == '+';; text++) {
        if (isdigit((unsigned char)*text)) {
            *value = *value * 10 + (*text - '0');
            exponent -= in_fraction;
            digits++;
        } else if (*text == '.' && !in_fraction) {
            in_fraction = true;
        } else {
            break;
        }
    }
    if (*text == 'e' && isdigit((unsigned char)text[1 + (text[1] == '-' || text[1] == '+')])) {
        char *end;
        long written = strtol(text + 1, &end, 10);
        if (written < -300 || written > 300)
            return NULL;
        exponent += written;
        text = end;
    }
    double scale = 1;
    for (long i = labs(exponent); i > 0; i--)
        scale *= 10;
    *value = exponent < 0 ? *value / scale : *value * scale;
    return digits ? text + strspn(text, SPACE) : NULL;
}

rigel_status parse_real(const char *text, double *value) {
    const char *rest = read_number(text, value);
    if (!rest || *rest)
        return fail(RIGEL_EINVAL, "expected a number such as 1e-6, not %s", quoted(text).chars);
    return RIGEL_OK;
}

rigel_status parse_bytes(const char *text, size_t *bytes) {
    static const char prefixes[] = "kmgt";
    double value;
    const char *unit = read_number(text, &value);
    /* A small number without a unit was more likely meant as mebibytes than as bytes. */
    if (unit && !*unit && value > 0 && value < 1 << 20)
        return fail(RIGEL_EINVAL, "%s has no unit; write %sM for mebibytes or %sB for bytes",
                    quoted(text).chars, text, text);
    const char *prefix = unit && *unit ? strchr(prefixes, *unit) : NULL;
    if (prefix) {
        value *= (double)(1ULL << 10 * (prefix - prefixes + 1));
        unit += 1 + (unit[1] == 'i');
    }
    if (!unit || (*unit && strcmp(unit, "b") != 0) || !(value >= 1 && value < 0x1p62))
        return fail(RIGEL_EINVAL, "expected a size such as 512M or 2GiB, not %s",
                    quoted(text).chars);
    *bytes = (size_t)value;
    return RIGEL_OK;
}

rigel_status parse_duration(const char *text, nanos *duration) {
    static const struct {
        const char *name;
        nanos length;
    } units[] = {{"", SECOND},         {"s", SECOND},       {"sec", SECOND},
                 {"ms", MILLISECOND},  {"us", MICROSECOND}, {"m", 60 * SECOND},
                 {"min", 60 * SECOND}, {"h", 3600 * SECOND}};
    double value;
    bool off = strcmp(text, "off") == 0 || strcmp(text, "none") == 0;
    const char *unit = read_number(off ? "0" : text, &value);
    for (size_t i = 0; unit && i < COUNT_OF(units); i++) {
        double length = value * (double)units[i].length;
        if (strcmp(unit, units[i].name) == 0 && length < 0x1p60) {
            /* A time that is not zero must not round to 0, which means "off". */
            *duration = length > 0 && length < 1 ? 1 : (nanos)length;
            return RIGEL_OK;
        }
    }
    return fail(RIGEL_EINVAL, "expected a time such as 10, 2.5s, 100ms or 5min, or off, not %s",
                quoted(text).chars);
}

rigel_status parse_word(const char *text, const char *const *words, int *index) {
    struct text choices = {0};
    for (int i = 0; words[i]; i++) {
        if (strcmp(text, words[i]) == 0) {
            *index = i;
            return RIGEL_OK;
        }
        text_add(&choices, "%s%s", i == 0 ? "" : words[i + 1] ? ", " : " or ", words[i]);
    }
    return fail(RIGEL_EINVAL, "expected %s, not %s", choices.chars, quoted(text).chars);
}

rigel_status parse_switch(const char *text, bool *on) {
    static const char *const words[] = {"0", "1", "off", "on", "no", "yes", "false", "true", NULL};
    int index = 0;
    rigel_status status = parse_word(text, words, &index);
    *on = index % 2;
    return status;
}

size_t edit_distance(const char *a, size_t a_length, const char *b) {
    size_t row[64];
    size_t b_length = strnlen(b, COUNT_OF(row) - 1);
    for (size_t j = 0; j <= b_length; j++)
        row[j] = j;
    for (size_t i = 0; i < a_length; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= b_length; j++) {
            bool differ = toupper((unsigned char)a[i]) != toupper((unsigned char)b[j - 1]);
            size_t best = MIN(diagonal + differ, MIN(row[j], row[j - 1]) + 1);
            diagonal = row[j];
            row[j] = best;
        }
    }
    return row[b_length];
}
