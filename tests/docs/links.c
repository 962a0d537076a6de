/* Whatever points at a file or a heading finds it. */
#include "manual.h"

#include <ctype.h>
#include <unistd.h>

#define FOLDERS \
    "bench cmake codelets drivers examples frontends include m4 man runtime scripts tests tools"

/* The page without its code blocks, as a shell command. */
static const char *prose(const char *page) {
    return format("sed '/^```/,/^```$/d' %s", page);
}

/* GitHub's rule: lower case, hyphens for spaces, and no other punctuation. */
static bool has_anchor(const char *page, const char *anchor) {
    char *headings = output_of(format("%s | sed -n 's/^##* //p'", prose(page)));
    for (char *heading; (heading = next_line(&headings));) {
        char *end = heading;
        for (const char *letter = heading; *letter; letter++)
            if (isalnum((unsigned char)*letter) || strchr("-_ ", *letter))
                *end++ = (char)(*letter == ' ' ? '-' : tolower((unsigned char)*letter));
        *end = '\0';
        if (strcmp(heading, anchor) == 0)
            return true;
    }
    return false;
}

/* `target` is a path from `folder`, an anchor within `source`, or both. */
static void must_resolve(const char *source, const char *folder, const char *target) {
    char *anchor = text_of("%s", target);
    const char *name = strsep(&anchor, "#");
    const char *path = *name ? text_of("%s%s", folder, name) : source;
    if (access(path, F_OK) != 0 || (anchor && !has_anchor(path, anchor)))
        complain("%s points at %s, which does not exist", source, target);
}

TEST(every_link_resolves) {
    enter_source_tree();
    size_t count = 0;
    char *pages = list_pages();
    for (const char *page; (page = next_line(&pages));) {
        const char *text = output_of(prose(page));
        for (const char *link = text; (link = strstr(link, "](")); count++) {
            link += 2;
            if (strncmp(link, "https://", 8) != 0)
                must_resolve(page, strchr(page, '/') ? "docs/" : "",
                             text_of("%.*s", (int)strcspn(link, ")"), link));
        }
    }
    assert_true(count > 50);
}

TEST(every_page_that_a_source_mentions_exists) {
    enter_source_tree();
    char *mentions = output_of("grep -rIoE 'docs/[a-z_-]+\\.md(#[a-z0-9_-]+)?' " FOLDERS
                               " README.md docs configure.ac Makefile.am");
    assert_true(*mentions);
    for (char *mention; (mention = next_line(&mentions));) {
        const char *source = strsep(&mention, ":");
        must_resolve(source, "", mention);
    }
}

TEST(every_path_that_a_page_mentions_exists) {
    enter_source_tree();
    assert_string_equal(
        output_of("for folder in " FOLDERS "; do "
                  "grep -oE \"\\`$folder/[A-Za-z0-9_./-]*[\\` ]\" README.md docs/*.md; done | "
                  "tr -d '` ' | while IFS=: read -r page path; do "
                  "test -e \"$path\" || echo \"$page mentions $path\"; done"),
        "");
}

TEST(the_readme_lists_every_page) {
    enter_source_tree();
    must_list_the_same("ls docs/*.md", text_of("%s | grep -oE 'docs/[a-z]+\\.md'",
                                               section("README.md", "## Documentation")));
}
