#include "measurements.h"

#include <ctype.h>
#include <errno.h>
#include <iconv.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MOST_BYTES ((size_t)16 << 20)
#define MOST_CELLS 64
#define CELL_ROOM 64
#define SEPARATORS ",;\t| "

struct row {
    char cells[MOST_CELLS][CELL_ROOM];
    size_t count; /* up to the last cell that is not empty */
};

struct reader {
    const struct measurements *wanted;
    char path[PATH_MAX];
    size_t line, header_line;
    char separator;            /* 0 until the header is found */
    size_t places[MOST_CELLS]; /* of the wanted columns among the cells */
    size_t width;              /* of the header */
    size_t closest, missing;   /* the most columns that any line named, and one that it lacked */
    char decimal_mark;
    size_t decimal_line; /* where that was first seen */
};

#define REFUSE(reader, pattern, ...) \
    FAIL("%s, line %zu: " pattern, (reader)->path, (reader)->line, __VA_ARGS__)

/* ---- Bytes to text --------------------------------------------------------------------------- */

/* Windows saves "Unicode text" so. Frees the bytes. */
static char *from_utf16(char *bytes, size_t *size) {
    size_t left = *size, room = 2 * *size;
    char *text = malloc(room + 1), *from = bytes, *to = text;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    bool opened = (intptr_t)converter != -1;
    if (text && opened && iconv(converter, &from, &left, &to, &room) != (size_t)-1) {
        *size = (size_t)(to - text);
    } else {
        free(text);
        text = NULL;
    }
    if (opened)
        iconv_close(converter);
    free(bytes);
    return text;
}

static char *read_text(const char *path) {
    FILE *file = fopen(path, "re");
    char *text = file ? malloc(MOST_BYTES + 1) : NULL;
    size_t size = text ? fread(text, 1, MOST_BYTES + 1, file) : 0;
    const char *trouble = !text || ferror(file) ? strerror(errno) : NULL;
    if (file)
        fclose(file);
    if (!trouble && size > MOST_BYTES)
        trouble = "it is larger than 16 MiB";
    if (text && !trouble && size >= 2 &&
        (!memcmp(text, "\xff\xfe", 2) || !memcmp(text, "\xfe\xff", 2)))
        text = from_utf16(text, &size);
    if (text && !trouble && !memchr(text, '\0', size)) {
        text[size] = '\0';
        return text;
    }
    set_failure("cannot read %s: %s", path, trouble ? trouble : "it is not text; save it as CSV");
    free(text);
    return NULL;
}

/* Replaces the characters that word processors and spreadsheets put in place of plain ones. */
static void simplify(char *text) {
    static const char *const twins[][2] = {
        {"\r\n", "\n"},  {"\r", "\n"},    {"\ufeff", ""},  {"\x1a", ""},    {"\u200b", ""},
        {"\u00a0", " "}, {"\u202f", " "}, {"\u2212", "-"}, {"\u2013", "-"},
    };
    char *to = text;
    for (const char *from = text; *from;) {
        size_t i = 0;
        while (i < COUNT(twins) && strncmp(from, twins[i][0], strlen(twins[i][0])) != 0)
            i++;
        if (i == COUNT(twins)) {
            *to++ = *from++;
            continue;
        }
        from += strlen(twins[i][0]);
        if (*twins[i][1])
            *to++ = *twins[i][1];
    }
    *to = '\0';
}

/* ---- Lines to cells -------------------------------------------------------------------------- */

/* Copies a cell without its quotes and outer spaces, and returns where it ends. */
static const char *read_cell(const char *text, char separator, char cell[CELL_ROOM]) {
    size_t length = 0;
    bool cut = false;
    for (bool quoted = false; *text && (quoted || *text != separator); text++) {
        bool blank = isspace((unsigned char)*text);
        if (*text == '"')
            quoted = !quoted;
        else if (length == CELL_ROOM - 1)
            cut |= !blank;
        else if (length || !blank)
            cell[length++] = *text;
    }
    while (length && isspace((unsigned char)cell[length - 1]))
        length--;
    cell[length] = '\0';
    if (cut) /* so that what is left does not pass for a number */
        memcpy(cell + length - (length < 3 ? length : 3), "...", 4);
    return text;
}

static void split(const char *line, char separator, struct row *row) {
    row->count = 0;
    for (size_t i = 0; i < MOST_CELLS; i++) {
        if (separator == ' ')
            line += strspn(line, " ");
        line = read_cell(line, separator, row->cells[i]);
        if (row->cells[i][0])
            row->count = i + 1;
        if (!*line++)
            break;
    }
}

/* A spreadsheet's errors, such as #N/A and #REF!, start as comments do. */
static bool is_comment(const char *line) {
    line += strspn(line, " \t\"");
    size_t word = strcspn(line, SEPARATORS "\"");
    return line[0] == '#' && !strchr("!?", line[word - 1]) && strncmp(line, "#N/A", 4) != 0;
}

/* By letters and digits alone, so that "P1 (Pa)" is "P1_Pa". */
static bool same_name(const char *a, const char *b) {
    for (;; a++, b++) {
        while (*a && !isalnum((unsigned char)*a))
            a++;
        while (*b && !isalnum((unsigned char)*b))
            b++;
        if (!*a || tolower((unsigned char)*a) != tolower((unsigned char)*b))
            return !*a && !*b;
    }
}

/* ---- Cells to numbers ------------------------------------------------------------------------ */

static bool names_all_columns(struct reader *reader, const struct row *row) {
    size_t found = 0, missing = 0;
    for (size_t column = reader->wanted->column_count; column-- > 0;) {
        size_t place = 0;
        while (place < row->count && !same_name(row->cells[place], reader->wanted->columns[column]))
            place++;
        reader->places[column] = place;
        found += place < row->count;
        missing = place < row->count ? missing : column;
    }
    if (found > reader->closest) {
        reader->closest = found;
        reader->missing = missing;
    }
    return found == reader->wanted->column_count;
}

/* The header is the first line that names the columns, and it shows what separates them. */
static bool seek_header(struct reader *reader, const char *line) {
    struct row row;
    for (const char *separator = SEPARATORS; *separator && !reader->separator; separator++) {
        split(line, *separator, &row);
        if (names_all_columns(reader, &row))
            reader->separator = *separator;
    }
    if (!reader->separator)
        return true;
    reader->header_line = reader->line;
    reader->width = row.count;
    for (size_t column = 0; column < reader->wanted->column_count; column++)
        for (size_t place = reader->places[column] + 1; place < row.count; place++)
            if (same_name(row.cells[place], reader->wanted->columns[column]))
                return REFUSE(reader, "two columns are named %s", row.cells[place]);
    return true;
}

/* The decimal mark may be a comma, but only one kind may occur: 1,234 beside 0.5 is in doubt. */
static bool read_value(struct reader *reader, const struct row *row, size_t column, double *value) {
    const char *name = reader->wanted->columns[column];
    if (reader->places[column] >= row->count || !row->cells[reader->places[column]][0])
        return REFUSE(reader, "%s has no value", name);
    const char *cell = row->cells[reader->places[column]];
    char plain[CELL_ROOM];
    memcpy(plain, cell, strlen(cell) + 1);
    size_t mark = strcspn(cell, ".,");
    if (cell[mark])
        plain[mark] = '.';
    if (!parse_number(plain, value))
        return REFUSE(reader, "%s is \"%s\", which is not a plain number", name, cell);
    if (cell[mark] && !reader->decimal_mark) {
        reader->decimal_mark = cell[mark];
        reader->decimal_line = reader->line;
    }
    return !cell[mark] || cell[mark] == reader->decimal_mark ||
           REFUSE(reader,
                  "%s is \"%s\", but the decimal mark in line %zu is \"%c\"; save the numbers with "
                  "one mark and no thousands separators",
                  name, cell, reader->decimal_line, reader->decimal_mark);
}

static bool read_row(struct reader *reader, const char *line, struct curve *curves) {
    const struct measurements *wanted = reader->wanted;
    struct row row;
    double time, value;
    split(line, reader->separator, &row);
    bool units = reader->line == reader->header_line + 1 && !strpbrk(line, "0123456789");
    if (row.count == 0 || units)
        return true;
    if (row.count > reader->width)
        return REFUSE(reader, "%zu cells, but the header has %zu", row.count, reader->width);
    if (!read_value(reader, &row, 0, &time))
        return false;
    if (time < 0)
        return REFUSE(reader, "%s is %g, before the start", wanted->columns[0], time);
    if (curves->count && time <= curve_end(curves))
        return REFUSE(reader, "%s is %g after %g, but it must increase", wanted->columns[0], time,
                      curve_end(curves));
    for (size_t column = 1; column < wanted->column_count; column++) {
        if (!read_value(reader, &row, column, &value))
            return false;
        if (value < wanted->least || value > wanted->most)
            return REFUSE(reader, "%s is %g, outside the plausible %g to %g",
                          wanted->columns[column], value, wanted->least, wanted->most);
        if (!curve_add(&curves[column - 1], time, value))
            return false;
    }
    return true;
}

bool read_measurements(const char *folder, const struct measurements *measurements,
                       struct curve *curves) {
    struct reader reader = {.wanted = measurements};
    snprintf(reader.path, sizeof reader.path, "%s/%s", folder, measurements->file);
    char *text = read_text(reader.path), *rest = text;
    if (!text)
        return false;
    simplify(text);
    bool ok = true;
    for (const char *line; ok && (line = strsep(&rest, "\n"));) {
        reader.line++;
        if (!is_comment(line))
            ok = reader.separator ? read_row(&reader, line, curves) : seek_header(&reader, line);
    }
    free(text);
    if (ok && !reader.separator)
        return FAIL("%s has no header with the column %s", reader.path,
                    measurements->columns[reader.missing]);
    return ok && (curves->count || FAIL("%s has no rows below its header", reader.path));
}
