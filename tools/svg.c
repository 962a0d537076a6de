#include "svg.h"

#include <stdint.h>

/* The bytes of the first character, or 0 if XML cannot hold it. */
static size_t character_length(const unsigned char *text) {
    static const uint32_t least[] = {0, 0, 0xa0, 0x800, 0x10000};
    if (*text < 0xc0 || *text > 0xf7)
        return *text >= ' ' && *text < 0x7f;
    size_t length = *text >= 0xf0 ? 4 : *text >= 0xe0 ? 3 : 2;
    uint32_t code = *text & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3fU);
    }
    if ((code >= 0xd800 && code <= 0xdfff) || code == 0xfffe || code == 0xffff)
        return 0;
    return code >= least[length] && code <= 0x10ffff ? length : 0;
}

void svg_text(FILE *out, const char *text, size_t most) {
    for (size_t written = 1; *text; written++) {
        size_t length = character_length((const unsigned char *)text);
        if (written >= most && text[length ? length : 1]) {
            fputs("&#8230;", out);
            return;
        }
        if (length == 0)
            fputs("&#65533;", out);
        else if (*text == '<' || *text == '>' || *text == '&')
            fputs(*text == '<' ? "&lt;" : *text == '>' ? "&gt;" : "&amp;", out);
        else
            fwrite(text, 1, length, out);
        text += length ? length : 1;
    }
}

void svg_duration(FILE *out, double nanoseconds, int digits) {
    static const char *const units[] = {"ns", "&#181;s", "ms", "s"};
    size_t unit = 0;
    for (; unit < 3 && nanoseconds >= 999.5; unit++)
        nanoseconds /= 1000;
    fprintf(out, "%.*g %s", nanoseconds >= 999.5 && digits < 10 ? 10 : digits, nanoseconds,
            units[unit]);
}
