#include "base/log.h"

#include "base/text.h"

#include <errno.h>
#include <unistd.h>

static _Atomic enum log_level threshold = LOG_WARNING;

void log_set_level(enum log_level level) {
    store_relaxed(&threshold, level);
}

void log_line(enum log_level level, const char *format, ...) {
    if (level > load_relaxed(&threshold))
        return;
    struct text line = text_of("rigel: ");
    va_list arguments;
    va_start(arguments, format);
    text_add_list(&line, format, arguments);
    va_end(arguments);
    line.chars[line.length++] = '\n';

    /* Not through stdio: a stuck thread may hold stderr's lock, and that is when we must speak. */
    for (size_t done = 0; done < line.length;) {
        ssize_t written = write(STDERR_FILENO, line.chars + done, line.length - done);
        if (written > 0)
            done += (size_t)written;
        else if (written == 0 || errno != EINTR)
            return;
    }
}
