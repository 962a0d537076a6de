#include "base/task_choice.h"

#include "base/parse.h"
#include "base/status.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

/* Not isalnum, whose answer depends on the locale. */
static bool is_spelled_as_is(char letter) {
    return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
           (letter >= '0' && letter <= '9') || strchr("_.:-", letter);
}

struct spelling spelling_of(const char *name) {
    struct spelling spelling = {""};
    size_t length = 0;
    for (name = *name ? name : "unnamed"; *name && length < sizeof spelling.chars - 1; name++) {
        if (is_spelled_as_is(*name))
            spelling.chars[length++] = *name;
        else if (length == 0 || spelling.chars[length - 1] != '_')
            spelling.chars[length++] = '_';
    }
    return spelling;
}

/* If the text has `mark`, cuts it off there and reads the rest as a number. False if
 * that is no number, or 0. */
static bool cut_number(char *text, char mark, uint64_t *number) {
    char *found = strrchr(text, mark), *end;
    if (!found)
        return true;
    *found++ = '\0';
    errno = 0;
    *number = strtoull(found, &end, 10);
    return *found >= '0' && *found <= '9' && !*end && errno == 0 && *number > 0;
}

static rigel_status parse_choice(char *item, struct task_choice *choice) {
    char *numbers = strrchr(item, '@');
    if ((numbers && !cut_number(numbers, '-', &choice->last)) ||
        !cut_number(item, '@', &choice->first) || !cut_number(item, '+', &choice->namesake) ||
        !*item || (choice->last && choice->last < choice->first))
        return fail(RIGEL_EINVAL, "expected tasks as a failure's message gives them, such as "
                                  "solve, solve@17 or solve@17-20; the first has the number 1");
    choice->name = spelling_of(item);
    choice->last = MAX(choice->last, choice->first);
    if (choice->first && !choice->namesake)
        choice->namesake = 1;
    return RIGEL_OK;
}

rigel_status task_choices_parse(char *text, struct task_choices *choices) {
    char *slash = strrchr(text, '/'), *list = slash ? slash + 1 : text;
    choices->folder = strndup(text, (size_t)(list - text));
    choices->at = calloc(strlen(list) / 2 + 1, sizeof *choices->at);
    if (!choices->folder || !choices->at)
        return fail(RIGEL_ENOMEM, "out of memory");
    rigel_status status = RIGEL_OK;
    for (char *item; !status && (item = parse_item(&list, ","));)
        status = parse_choice(item, &choices->at[choices->count++]);
    return status || choices->count ? status : fail(RIGEL_EINVAL, "expected a codelet's name");
}

void task_choices_free(struct task_choices *choices) {
    free(choices->folder);
    free(choices->at);
}

bool task_choices_mention(const struct task_choices *choices, const char *codelet_name) {
    for (size_t i = 0; i < choices->count; i++)
        if (strcmp(choices->at[i].name.chars, spelling_of(codelet_name).chars) == 0)
            return true;
    return false;
}

struct phrase task_choice_text(const struct task_choice *choice) {
    struct phrase text = phrase_of("%s", choice->name.chars);
    if (choice->namesake > 1)
        text = phrase_of("%s+%" PRIu64, text.chars, choice->namesake);
    if (choice->first)
        text = phrase_of("%s@%" PRIu64, text.chars, choice->first);
    if (choice->last > choice->first)
        text = phrase_of("%s-%" PRIu64, text.chars, choice->last);
    return text;
}
