/* examples/merge_sort, which compares its result with that of qsort. */
#include "support/shell.h"

static void sort(const char *variables, const char *sizes) {
    const char *program = wrapped(built("examples/merge_sort"));
    const char *output = succeed(format("RIGEL_NCUDA=0 %s %s %s", variables, program, sizes));
    assert_string_equal(output, format("%ld numbers are sorted\n", strtol(sizes, NULL, 10)));
}

TEST(the_merge_sort_sorts_on_cpus) {
    sort("RIGEL_NCPU=1", "10001 100");
    sort("RIGEL_NCPU=3", "10001 100");
    sort("RIGEL_NCPU=3", "301 1");
    sort("RIGEL_NCPU=3", "1");
}

TEST(the_merge_sort_passes_every_check) {
    sort("RIGEL_NCPU=3 RIGEL_CHECK=all", "1001 50");
}

TEST(the_merge_sort_sorts_beside_simulated_devices) {
    sort("RIGEL_NCPU=2 RIGEL_SIM=sm_90,sm_90", "10001 100");
}
