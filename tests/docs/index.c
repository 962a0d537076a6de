/* The index of docs/api.md has every public call, with the place that its header allows. */
#include "manual.h"

/* A row is "| purpose | `call`, `call` | where |". This prints "call: where" for each call. */
#define CALLS_IN_ROWS                                                                  \
    "awk -F ' *[|] *' '/^[|].*`rigel_/ { count = split($3, calls, /, /); "             \
    "for (i = 1; i <= count; i++) { gsub(/`/, \"\", calls[i]); print calls[i] \": \" " \
    "tolower($4) } }'"

TEST(the_index_has_the_calls_of_the_headers) {
    enter_source_tree();
    must_list_the_same(text_of("%s | " CALLS_IN_ROWS, section("docs/api.md", "## Index of calls")),
                       "awk -f tests/docs/calls.awk include/rigel.h include/rigel/*.h");
}

TEST(the_pages_name_nothing_that_the_code_lacks) {
    enter_source_tree();
    const char *known = output_of("grep -rohE '\\<(rigel|RIGEL)_[A-Za-z0-9_]+' include "
                                  "frontends/fortran runtime/base/settings.c | sort -u");
    known = text_of("\n%sRIGEL_NCPUS\n", known); /* the settings page misspells one on purpose */
    char *mentions = output_of("grep -oE '\\<(rigel|RIGEL)_[A-Za-z0-9_]*[A-Za-z0-9]\\>' README.md "
                               "docs/*.md man/*.[1-8] | sort -u");
    assert_true(*mentions);
    for (char *name; (name = next_line(&mentions));) {
        const char *page = strsep(&name, ":");
        if (!strstr(known, format("\n%s\n", name)))
            complain("%s mentions %s, which does not exist", page, name);
    }
}
