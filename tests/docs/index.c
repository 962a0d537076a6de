/* The headers are the reference: they describe every call, and the pages name nothing else. */
#include "manual.h"

TEST(every_public_function_has_a_comment_that_says_where_to_call_it) {
    enter_source_tree();
    assert_string_equal(output_of("awk -f tests/docs/calls.awk include/rigel.h include/rigel/*.h"),
                        "");
}

TEST(the_pages_name_nothing_that_the_code_lacks) {
    enter_source_tree();
    const char *known =
        output_of("grep -rohE '\\<(rigel|RIGEL)_[A-Za-z0-9_]+' include "
                  "frontends/fortran frontends/store runtime/base/settings.c | sort -u");
    known = text_of("\n%s", known);
    char *mentions = output_of("grep -oE '\\<(rigel|RIGEL)_[A-Za-z0-9_]*[A-Za-z0-9]\\>' README.md "
                               "docs/*.md man/*.[1-8] | sort -u");
    assert_true(*mentions);
    for (char *name; (name = next_line(&mentions));) {
        const char *page = strsep(&name, ":");
        if (!strstr(known, format("\n%s\n", name)))
            complain("%s mentions %s, which does not exist", page, name);
    }
}
