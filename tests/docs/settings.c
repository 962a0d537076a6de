/* The pages that list settings and options have what the code has, no more and no less. */
#include "manual.h"

#define RIGEL "\"$BUILT/tools/rigel\""

/* These print "RIGEL_NCPU cpu_workers auto" for each setting. */
#define ROWS_OF_THE_PAGE                                                                    \
    "sed -nE 's/^\\| `(RIGEL_[A-Z_]+)` \\| `([a-z_]+)` \\| `([^`]+)` \\|.*/\\1 \\2 \\3/p' " \
    "docs/settings.md"
#define ROWS_OF_THE_MAN_PAGE                                                                  \
    "sed -nE 's/^\\.BR (RIGEL_[A-Z_]+) \" \\(field ([a-z_]+), default ([^)]+)\\)\"$/\\1 \\2 " \
    "\\3/p' man/rigel.7"

TEST(the_settings_and_their_defaults_are_the_librarys) {
    enter_source_tree();
    must_list_the_same(ROWS_OF_THE_PAGE " | cut -d ' ' -f 1,3",
                       "env -u RIGEL_NCUDA " RIGEL " info | "
                       "sed -nE 's/^settings\\.([A-Z_]+): (.*) \\(default\\)$/\\1 \\2/p'");
}

TEST(the_fields_are_those_of_the_header_and_the_parser) {
    enter_source_tree();
    must_list_the_same(ROWS_OF_THE_PAGE " | cut -d ' ' -f 2; echo size",
                       "sed -n '/^typedef struct rigel_config/,/^}/p' include/rigel.h | "
                       "sed -nE 's/^    [a-z][a-z0-9_ ]*[ *]([a-z_]+);.*/\\1/p'");
    must_list_the_same(
        ROWS_OF_THE_PAGE " | cut -d ' ' -f 1,2",
        "sed -nE 's/.*\"(RIGEL_[A-Z_]+)\",.*FIELD\\([A-Z_]+, ([a-z_]+)\\).*/\\1 \\2/p' "
        "runtime/base/settings.c");
}

TEST(the_man_page_has_the_same_settings) {
    enter_source_tree();
    must_list_the_same(ROWS_OF_THE_PAGE, ROWS_OF_THE_MAN_PAGE);
}

/* The choices that Rigel names when it refuses this assignment. */
static const char *choices(const char *assignment) {
    return text_of("%s " RIGEL " info 2>&1 | sed -nE 's/.*expected (.*), not .*/\\1/p' | "
                   "sed 's/ or /, /' | tr -s ', ' '\\n'",
                   assignment);
}

TEST(the_options_of_a_simulated_device_are_the_librarys) {
    enter_source_tree();
    const char *rows = section("docs/settings.md", "## Simulated devices");
    const char *options = choices("RIGEL_SIM=sm_90:what=1");
    must_list_the_same(
        text_of("%s | grep '^|' | cut -d '|' -f 2 | grep -oE '[a-z]+=' | tr -d =", rows), options);
    must_list_the_same(text_of("%s | grep -oE 'peer=[a-z]+' | cut -d = -f 2", rows),
                       choices("RIGEL_SIM=sm_90:peer=what"));
    must_list_the_same("sed -n '/^.SH SIMULATED/,/^.SH [^S]/p' man/rigel.7 | "
                       "sed -nE 's/^\\.BI ([a-z]+)=.*/\\1/p'",
                       options);
}

TEST(the_checks_are_the_librarys) {
    enter_source_tree();
    must_list_the_same(text_of("%s | sed -nE 's/^\\| `([a-z]+)` .*/\\1/p'; echo all; echo none",
                               section("docs/troubleshooting.md", "## Wrong results")),
                       choices("RIGEL_CHECK=what"));
}

TEST(each_row_names_the_words_that_its_setting_takes) {
    static const char *const names[] = {"RIGEL_CHECK", "RIGEL_DUMP_SIGNAL", "RIGEL_LOG",
                                        "RIGEL_SCHED"};
    enter_source_tree();
    for (size_t i = 0; i < COUNT(names); i++) {
        const char *row =
            output_of(format("grep '^| `%s`' docs/settings.md | tr A-Z a-z", names[i]));
        char *words = output_of(choices(text_of("%s=what", names[i])));
        assert_true(*words);
        for (const char *word; (word = next_line(&words));)
            must_contain(row, format("`%s`", word));
    }
}

TEST(the_build_options_are_those_of_configure) {
    enter_source_tree();
    must_list_the_same(
        text_of("%s | grep -E '^[|] `[-A-Z]' | cut -d '|' -f 2 | grep -oE '`[A-Za-z_-]+' | "
                "sed -E 's/`(--(without|with|enable|disable)-)?//'",
                section("docs/settings.md", "## Building")),
        "grep -ohE '(AC_ARG_(WITH|ENABLE|VAR)|RIGEL_SWITCH)\\(\\[[A-Za-z_-]+' configure.ac "
        "m4/rigel_*.m4 | "
        "cut -d '[' -f 2; echo --prefix");
}

TEST(the_starpu_variables_are_those_that_the_layer_reads) {
    enter_source_tree();
    must_list_the_same(text_of("%s | grep '^| `' | cut -d '|' -f 2 | grep -oE 'STARPU_[A-Z_]+'",
                               section("docs/starpu.md", "## Variables")),
                       /* The other strings are the names of the kinds of workers. */
                       "grep -rohE --include='*.c' '\"STARPU_[A-Z_]+\"' frontends | tr -d '\"' | "
                       "grep -v '_WORKER$'");
}
