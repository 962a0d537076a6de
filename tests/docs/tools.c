/* The tools' parsers, their --help and their man pages name the same options. */
#include "manual.h"

#include <unistd.h>

#define COMMON_OPTIONS "printf '%s\\n' -h --help --version"
#define OPTIONS_IN_TEXT "grep -oE -- '(^|[ [`\"])(--[a-z-]+|-[a-z]\\b)' | tr -d ' [`\"'"

static const char *const commands[] = {"info", "inspect", "timeline"};

static const char *options_in_help(const char *tool) {
    return text_of("\"$BUILT\"/tools/%s --help | grep '^  -' | " OPTIONS_IN_TEXT, tool);
}

/* The options that head a paragraph of the roff that this command prints. */
static const char *options_in_roff(const char *command) {
    return text_of("%s | grep -A 1 '^\\.TP' | tr -d '\\\\' | " OPTIONS_IN_TEXT, command);
}

static void need_rigel_sph(void) {
    if (access(built("tools/rigel-sph"), X_OK) != 0)
        skip_test("needs libpng");
}

TEST(rigel_names_its_commands_everywhere) {
    enter_source_tree();
    const char *listed = text_of("printf '%%s\\n' %s %s %s", commands[0], commands[1], commands[2]);
    must_list_the_same(listed, "sed -nE 's/.*\\{\"([a-z]+)\", command_.*/\\1/p' tools/main.c");
    must_list_the_same(listed, "\"$BUILT\"/tools/rigel --help | sed -nE 's/^  ([a-z]+)  .*/\\1/p'");
    must_list_the_same(listed, "sed -n 's/^\\.SS rigel //p' man/rigel.1");
    must_list_the_same(options_in_help("rigel"), COMMON_OPTIONS);
    assert_string_equal(output_of("\"$BUILT\"/tools/rigel --version"),
                        format("rigel %s\n", rigel_version()));
}

TEST(each_command_has_its_own_help_and_version) {
    enter_source_tree();
    for (size_t i = 0; i < COUNT(commands); i++) {
        const char *name = commands[i], *tool = text_of("\"$BUILT\"/tools/rigel %s", name);
        const char *in_help = options_in_help(format("rigel %s", name));
        must_contain(output_of(format("%s --help", tool)), format("Usage: rigel %s", name),
                     "Exit status");
        must_contain(output_of(format("! %s --what", tool)), format("see rigel %s --help", name));
        assert_string_equal(output_of(format("%s --version", tool)),
                            format("rigel %s\n", rigel_version()));
        must_list_the_same(in_help, text_of("grep -oE '\"--?[a-z]+\"' tools/%s.c | tr -d '\"'; %s",
                                            name, COMMON_OPTIONS));
        must_list_the_same(in_help,
                           options_in_roff(format("sed -n '/^.SH OPTIONS/,/^.SH/p; "
                                                  "/^.SS rigel %s/,/^.S[SH]/p' man/rigel.1",
                                                  name)));
    }
}

TEST(rigel_sph_names_its_options_everywhere) {
    enter_source_tree();
    need_rigel_sph();
    const char *parsed = "grep -oE '\\{\"--[a-z-]+\", take_' tools/sph/options.c | "
                         "cut -d '\"' -f 2; " COMMON_OPTIONS;
    must_list_the_same(parsed, options_in_help("rigel-sph"));
    must_list_the_same(parsed, options_in_roff("cat man/rigel-sph.1"));
}

TEST(the_man_pages_are_clean) {
    enter_source_tree();
    require_program("mandoc");
    assert_string_equal(output_of("mandoc -Tlint man/*.[1-8]"), "");
}

TEST(the_man_pages_are_installed) {
    enter_source_tree();
    need_rigel_sph();
    if (access(built("libtool"), X_OK) != 0)
        skip_test("needs the whole build tree");
    output_of("flock \"$BUILT\" tests/docs/install.sh \"$BUILT\" \"$BUILT/tests/docs/installed\"");
    must_list_the_same("find man -name '*.[1-8]' -printf '%f\\n'",
                       "find \"$BUILT/tests/docs/installed\" -path '*/man[1-8]/*' -printf '%f\\n'");
}
