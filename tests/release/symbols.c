/* Each library exports what its installed headers declare, and nothing else. */
#include "stage.h"

#define STARPU_LIBRARY "frontends/starpu/.libs/librigel-starpu.so"

/* Writes the file "declared". `headers` is a command that lists them. */
static void list_declared(const char *headers) {
    char *list = strdup(succeed(headers)), *rest = NULL;
    const char *wanted = "";
    FILE *program = fopen("program.c", "we");
    assert_non_null(program);
    for (char *name = strtok_r(list, "\n", &rest); name; name = strtok_r(NULL, "\n", &rest)) {
        if (!is_usable(name))
            continue;
        fprintf(program, "#include \"%s\"\n", name);
        wanted = format("%s%s/%s", wanted, *wanted ? "|" : "", strrchr(name, '/') + 1);
    }
    fclose(program);
    free(list);
    succeed("cc -E -DSTARPU_RIGEL_HAS_STAND_INS " INCLUDES " program.c -o program.i");
    /* MPI and CUDA have headers of the same names as Rigel's, in system folders. */
    succeed(format("awk -v wanted='^\"(include|%s).*(%s)' -f %s/tests/release/declared.awk "
                   "program.i | sort -u >declared && test -s declared",
                   SOURCE_FOLDER, wanted, SOURCE_FOLDER));
}

/* Writes the file "exported", with the symbols whose version matches or not, as grep is told. */
static void list_exported(const char *library, const char *grep_arguments) {
    succeed(format("nm -D --defined-only %s | awk '$2 != \"A\" { print $3 }' | grep %s | "
                   "cut -d @ -f 1 | sort -u >exported",
                   built(library), grep_arguments));
}

static void must_be_empty(const char *complaint, const char *command) {
    const char *names = succeed(command);
    if (*names)
        fail_msg("%s:\n%s", complaint, names);
}

static void compare_lists(void) {
    must_be_empty("declared, but not exported", "comm -23 declared exported");
    must_be_empty("exported, but not declared", "comm -13 declared exported");
}

static void check_library(const char *library, const char *headers) {
    enter_stage();
    list_declared(headers);
    list_exported(library, "-v _PRIVATE$");
    compare_lists();
    list_exported(library, "-v @RIGEL_");
    must_be_empty("exported without a version", "cat exported");
    must_contain(succeed(format("readelf -d %s", built(library))),
                 format("soname: [%s.0]", strrchr(library, '/') + 1));
}

static void require_mpi(void) {
#ifndef HAVE_MPI
    skip_test("needs MPI");
#endif
}

TEST(librigel_exports_what_its_headers_declare) {
    check_library(".libs/librigel.so",
                  "ls include/*.h include/rigel/*.h | grep -v -e /mpi.h -e /store.h");
}

TEST(librigel_mpi_exports_what_its_header_declares) {
    require_mpi();
    check_library(".libs/librigel-mpi.so", "ls include/rigel/mpi.h");
}

TEST(librigel_store_exports_what_its_header_declares) {
#ifndef HAVE_HDF5
    skip_test("needs HDF5");
#endif
    check_library(".libs/librigel-store.so", "ls include/rigel/store.h");
}

TEST(librigel_starpu_exports_what_its_headers_declare) {
    check_library(STARPU_LIBRARY, "ls include/rigel/starpu/*.h | grep -v /starpu_mpi.h");
}

TEST(librigel_starpumpi_exports_what_its_header_declares) {
    require_mpi();
    check_library(".libs/librigel-starpumpi.so", "ls include/rigel/starpu/starpu_mpi.h");
}

TEST(the_private_symbols_are_the_hooks_between_the_starpu_layers) {
    enter_stage();
    list_declared("ls " SOURCE_FOLDER "/frontends/starpu/hooks.h " SOURCE_FOLDER
                  "/frontends/starpu/base/call_site.h");
    succeed("sed -i /^warn$/d declared"); /* each of the two libraries has its own */
    list_exported(STARPU_LIBRARY, "_PRIVATE$");
    compare_lists();
}

/* It is an archive, so all that it defines lands among the program's own names. */
TEST(librigel_fortran_calls_only_exports_and_defines_only_names_of_rigel) {
#ifndef FORTRAN_COMPILER
    skip_test("needs a Fortran compiler");
#endif
    enter_stage();
    succeed(format("nm -gP %s >symbols", built("librigel-fortran.a")));
    succeed("awk '$2 ~ /^[A-TV-Z]$/ { print $1 }' symbols | sort -u >defined");
    succeed("awk '$2 == \"U\" && /^rigel_/ { print $1 }' symbols | sort -u >called");
    must_contain(succeed("cat called"), "rigel_submit_at\n");
#ifdef HAVE_HDF5
    list_exported(".libs/librigel-store.so", "@RIGEL_");
    succeed("comm -23 called exported >rest && mv rest called");
#endif
    list_exported(".libs/librigel.so", "@RIGEL_");
    must_be_empty("called, but not there", "sort defined exported | comm -23 called -");
    must_be_empty("defined without Rigel's name", "sed /rigel/d defined");
    must_be_empty("defined for C, but never called",
                  "grep ^rigel_fortran_ defined | comm -23 - called");
}
