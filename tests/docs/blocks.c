#include "blocks.h"

static void add_line(const char **text, const char *line) {
    *text = text_of("%s%s\n", *text ? *text : "", line);
}

static void read_comment(struct block *block, const char *line, const char *place) {
    const struct {
        const char *name, **value;
    } keys[] = {{"file", &block->file},   {"append", &block->append},
                {"needs", &block->needs}, {"varies", &block->varies},
                {"fails", &block->fails}, {"untested", &block->untested}};
    const char *end = strstr(line, " -->");
    if (!end)
        complain("%s: a comment must end on its line", place);
    char *value = text_of("%.*s", (int)(end - line), line) + strlen("<!-- ");
    const char *name = strsep(&value, ":");
    value = value ? value + strspn(value, " ") : "";
    if (strcmp(name, "run") == 0) {
        add_line(&block->run, value);
        return;
    }
    for (size_t i = 0; i < COUNT(keys); i++)
        if (strcmp(name, keys[i].name) == 0) {
            *keys[i].value = value;
            return;
        }
    complain("%s: \"%s\" is no comment that the tests know", place, name);
}

/* A console block has its commands after "$ ", and a sh block has nothing else. */
static void find_commands(struct block *block) {
    bool is_console = strcmp(block->language, "console") == 0;
    bool is_shell = strcmp(block->language, "sh") == 0 && !block->file;
    if (block->untested)
        return;
    block->commands = block->run;
    /* Rigel reports a failed call that a fragment ignores, so silence shows that there was none. */
    block->output = strcmp(block->language, "text") == 0 ? block->text : "";
    if (!is_console && !is_shell)
        return;
    block->output = is_console ? "" : NULL;
    char *rest = text_of("%s", block->text);
    bool is_continued = false;
    for (const char *line; (line = next_line(&rest));) {
        bool has_prompt = is_console && strncmp(line, "$ ", 2) == 0;
        if (is_console && !has_prompt && !is_continued) {
            add_line(&block->output, line);
            continue;
        }
        is_continued = *line && line[strlen(line) - 1] == '\\';
        const char *more = block->append && !is_continued ? block->append : "";
        add_line(&block->commands,
                 format("%s%s%s", has_prompt ? line + 2 : line, *more ? " " : "", more));
    }
}

static struct block *new_block(void) {
    struct block *block = calloc(1, sizeof *block);
    if (!block)
        complain("out of memory");
    block->text = "";
    return block;
}

struct block *read_blocks(const char *page) {
    struct block *first = NULL, **end = &first, *block = new_block();
    char *rest = contents_of(page);
    bool follows_blank = true, has_comment = false;
    int number = 0;
    for (const char *line; (line = next_line(&rest)); follows_blank = !*line) {
        const char *place = text_of("%s:%d", page, ++number);
        const char *words = line + strspn(line, " \t>");
        if (block->language && strcmp(line, "```") == 0) {
            find_commands(block);
            *end = block;
            end = &block->next;
            block = new_block();
            has_comment = false;
        } else if (block->language) {
            add_line(&block->text, line);
        } else if (strncmp(line, "```", 3) == 0) {
            block->language = line + 3;
            block->place = place;
        } else if (strncmp(line, "<!-- ", 5) == 0) {
            read_comment(block, line, place);
            has_comment = true;
        } else if (has_comment) {
            complain("%s: a comment must stand right above its block", place);
        } else if (strncmp(words, "```", 3) == 0 || strncmp(words, "~~~", 3) == 0 ||
                   (follows_blank && (words - line >= 4 || *line == '\t'))) {
            complain("%s: put code between ``` lines at the left margin", place);
        }
    }
    if (block->language || has_comment)
        complain("%s ends within a block", page);
    free(block);
    return first;
}
