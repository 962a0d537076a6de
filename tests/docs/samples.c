/* The pages' samples are built and run as a reader would, against an install of this build. */
#include "blocks.h"

#include <regex.h>
#include <unistd.h>

#define THREADS_AND_WORKERS "thread [0-9]+|(cpu|(sim|cuda)[0-9]+\\.)[0-9]+"
#define FIGURES " *[0-9][0-9.]*( (ns|us|\u00b5s|ms|s|bytes|KiB|MiB|GiB)\\b)?"

/* ---- What a sample needs --------------------------------------------------------------------- */

/* The value of a variable in the build's Makefile. */
static const char *configured(const char *variable) {
    return output_of(format("sed -n 's/^%s = *//p' \"$BUILT/Makefile\" | tr -d '\\n'", variable));
}

static void need_built(const char *path, const char *reason) {
    if (access(built(path), F_OK) != 0)
        skip_test(reason);
}

static void need_cuda(void) {
    need_built("examples/mistakes/wrong_gpu", "needs the CUDA toolkit");
    const char *nvcc = configured("NVCC"), *slash = strrchr(nvcc, '/');
    if (slash)
        setenv("PATH", text_of("%.*s:%s", (int)(slash - nvcc), nvcc, getenv("PATH")), 1);
    setenv("NVCC_APPEND_FLAGS", configured("NVCCFLAGS"), 1);
}

static void need_mpi(void) {
    int status;
    need_built("librigel-mpi.la", "needs MPI");
    if (!strstr(run_command("mpirun --version", &status), "Open MPI"))
        skip_test("needs Open MPI's mpirun");
    /* As in tests/frontends/mpi/launch.c: shared memory alone, and more ranks than cores. */
    set_environment("RIGEL_NCUDA=0 OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 "
                    "OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_osc=sm "
                    "OMPI_MCA_btl_vader_single_copy_mechanism=none OMPI_MCA_mpi_yield_when_idle=1 "
                    "OMPI_MCA_odls_base_sigkill_timeout=0 OMPI_MCA_plm_rsh_agent=false "
                    "OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_orte_execute_quiet=1");
}

static void meet_need(const char *need) {
    if (strcmp(need, "cuda") == 0)
        need_cuda();
    if (strstr(need, "mpi"))
        need_mpi();
    if (strstr(need, "sph"))
        need_built("tools/rigel-sph", "needs libpng");
    if (strstr(need, "store"))
        need_built("librigel-store.la", "needs HDF5");
    if (strcmp(need, "blas") == 0)
        need_built("examples/cholesky", "needs OpenBLAS and LAPACKE");
    if (strstr(need, "fortran"))
        need_built("librigel-fortran.a", "needs a Fortran compiler");
    if (strstr(need, "fortran") && strcmp(configured("FC"), "gfortran") != 0)
        skip_test("needs a module that gfortran built");
    if (strcmp(need, "python") == 0) {
        need_built("python/venv/bin/pytest",
                   "needs the Python package, which scripts/test installs");
        setenv("PATH", text_of("%s:%s", built("python/venv/bin"), getenv("PATH")), 1);
    }
    if (strcmp(need, "cmake") == 0)
        require_program(need);
}

/* Sets the variables that the tutorial has a reader set. */
static void use_the_install(void) {
    need_built("libtool", "needs the whole build tree");
    const char *root = text_of("%s/tests/docs/installed", getenv("BUILT"));
    output_of(format("flock \"$BUILT\" tests/docs/install.sh \"$BUILT\" '%s'", root));
    const char *libraries = output_of(format("find '%s' -name librigel.so -printf %%h", root));
    const char *tools = output_of(format("find '%s' -name rigel -type f -printf %%h", root));
    setenv("PATH", text_of("%s:%s", tools, getenv("PATH")), 1);
    setenv("LD_LIBRARY_PATH", libraries, 1); /* the tools would look in the real prefix */
    setenv("PKG_CONFIG_PATH", format("%s/pkgconfig", libraries), 1);
    setenv("CMAKE_PREFIX_PATH", format("%s/cmake/Rigel", libraries), 1);
    unsetenv("MAKEFLAGS");
}

/* ---- Running a page -------------------------------------------------------------------------- */

static void append_to_file(const char *path, const char *text) {
    write_file(path, text_of("%s%s", access(path, F_OK) == 0 ? read_file(path, NULL) : "", text));
}

/* The text with a star for each match. */
static const char *masked(const char *text, const char *pattern) {
    regex_t varying;
    assert_int_equal(regcomp(&varying, pattern, REG_EXTENDED | REG_NEWLINE), 0);
    const char *done = "";
    for (regmatch_t match; regexec(&varying, text, 1, &match, 0) == 0; text += match.rm_eo) {
        assert_true(match.rm_eo > 0);
        done = text_of("%s%.*s*", done, (int)match.rm_so, text);
    }
    regfree(&varying);
    return text_of("%s%s", done, text);
}

static const char *steady(const struct block *block, const char *text) {
    if (block->varies)
        text = masked(text, *block->varies ? block->varies : FIGURES);
    return masked(text, THREADS_AND_WORKERS);
}

/* A line of three dots stands for any number of lines. */
static bool matches(const char *shown, const char *printed) {
    for (; *shown; shown++, printed++) {
        if (strncmp(shown, "\n...\n", 5) == 0) {
            for (const char *end = printed; end && *end == '\n'; end = strchr(end + 1, '\n'))
                if (matches(shown + 4, end))
                    return true;
            return false;
        }
        if (*shown != *printed)
            return false;
    }
    return !*printed;
}

static void run_block(const struct block *block) {
    int status;
    write_file("commands", block->commands);
    const char *printed = run_command("sh -e commands", &status);
    if ((status != 0) != (block->fails != NULL))
        complain("%s:\n%sgave the exit status %d, and:\n%s", block->place, block->commands, status,
                 printed);
    if (block->output && !matches(text_of("\n%s", steady(block, block->output)),
                                  text_of("\n%s", steady(block, printed))))
        complain("%s shows:\n%sbut the real output is:\n%s", block->place, block->output, printed);
}

/* tests/runtime/device/mistakes.c compares these, since some need a GPU. */
static bool is_a_mistake(const struct block *block) {
    const char *path = block->commands ? strstr(block->commands, "build/examples/mistakes/") : NULL;
    if (!path)
        return false;
    const char *name = path + strlen("build/examples/mistakes/");
    must_contain(contents_of(SOURCE_FOLDER "/tests/runtime/device/mistakes.c"),
                 format("%.*s", (int)strcspn(name, " \n"), name));
    return strncmp(block->place, "docs/troubleshooting.md:", 24) == 0;
}

static const char *need_of(const struct block *block) {
    return block->needs ? block->needs : "cc";
}

/* Writes all of the page's files into a new folder, and runs the blocks that have this need. */
static void run_page(const char *page, const char *need) {
    enter_source_tree();
    meet_need(need);
    use_the_install();
    const struct block *blocks = read_blocks(page);
    setenv("TMPDIR", enter_scratch_folder(), 1);
    output_of("ln -s \"$BUILT\" build && for file in \"$SOURCE\"/tests/docs/context/*.in; do "
              "name=${file##*/}; ln -s \"$file\" \"${name%.in}\"; done");
    size_t count = 0;
    for (const struct block *block = blocks; block; block = block->next) {
        if (block->file)
            append_to_file(block->file, block->text);
        if (block->commands && strcmp(need_of(block), need) == 0 && !is_a_mistake(block)) {
            run_block(block);
            count++;
        }
    }
    assert_true(count > 0);
}

static char covered[1024];

/* One test for each page and need, so that a missing tool skips no more than it must. */
#define SAMPLES(name, page, need)                                                                  \
    __attribute__((constructor)) static void cover_##name##_##need(void) {                         \
        snprintf(strchr(covered, '\0'), sizeof covered - strlen(covered), "<%s %s>", page, #need); \
    }                                                                                              \
    TEST(samples_of_##name##_with_##need) {                                                        \
        run_page(page, #need);                                                                     \
    }

SAMPLES(the_readme, "README.md", cc)
SAMPLES(the_tutorial, "docs/tutorial.md", cc)
SAMPLES(the_tutorial, "docs/tutorial.md", cuda)
SAMPLES(the_api, "docs/api.md", cc)
SAMPLES(the_api, "docs/api.md", cuda)
SAMPLES(settings, "docs/settings.md", cc)
SAMPLES(troubleshooting, "docs/troubleshooting.md", cc)
SAMPLES(running_alone, "docs/alone.md", cc)
SAMPLES(the_page_on_memory, "docs/memory.md", cc)
SAMPLES(tracing, "docs/tracing.md", blas)
SAMPLES(tracing, "docs/tracing.md", mpi)
SAMPLES(sph, "docs/sph.md", sph)
SAMPLES(sph, "docs/sph.md", sph_mpi)
SAMPLES(sph, "docs/sph.md", sph_store)
SAMPLES(starpu, "docs/starpu.md", cc)
SAMPLES(starpu, "docs/starpu.md", mpi)
SAMPLES(mpi, "docs/mpi.md", mpi)
SAMPLES(checkpoints, "docs/checkpoints.md", store)
SAMPLES(checkpoints, "docs/checkpoints.md", fortran_store)
SAMPLES(languages, "docs/languages.md", fortran)
SAMPLES(languages, "docs/languages.md", cmake)
SAMPLES(languages, "docs/languages.md", cc)
SAMPLES(python, "docs/python.md", python)

/* ---- Nothing is left out --------------------------------------------------------------------- */

/* Whether a command of the page names the block's file, or a file of context/ includes it. */
static bool is_used(const struct block *block, const struct block *blocks, const char *context) {
    for (; blocks; blocks = blocks->next)
        if (blocks->commands && strstr(blocks->commands, format(" %s", block->file)))
            return true;
    return strstr(context, format("#include \"%s\"", block->file)) != NULL;
}

TEST(every_block_is_tested_or_says_why_not) {
    enter_source_tree();
    const char *context = output_of("cat tests/docs/context/*.in");
    char *pages = list_pages();
    for (const char *page; (page = next_line(&pages));) {
        const struct block *blocks = read_blocks(page);
        for (const struct block *block = blocks; block; block = block->next) {
            if ((block->untested && *block->untested) || is_a_mistake(block))
                continue;
            bool is_output = strcmp(block->language, "text") == 0;
            bool is_commands =
                !strcmp(block->language, "sh") || !strcmp(block->language, "console");
            if (block->file ? !block->commands && !is_used(block, blocks, context)
                            : !block->commands || !(is_output || is_commands))
                complain("%s: nothing tests this block; see docs/contributing.md", block->place);
            if (block->commands && !strstr(covered, format("<%s %s>", page, need_of(block))))
                complain("%s: add a line for this page and \"%s\" to the SAMPLES of %s",
                         block->place, need_of(block), __FILE__);
        }
    }
}

TEST(output_must_match_line_for_line) {
    assert_true(matches("\na\nb\n", "\na\nb\n"));
    assert_true(matches("\n...\nb\n...\n", "\na\na\nb\n"));
    assert_true(matches("\na\n...\n", "\na\nb\nc\n"));
    assert_false(matches("\na\n", "\na\nb\n"));
    assert_false(matches("\na\nb\n", "\na\n"));
    assert_false(matches("\n...\nb\n", "\nab\n"));
    assert_false(matches("\na\n...\n", "\nab\n"));
}
