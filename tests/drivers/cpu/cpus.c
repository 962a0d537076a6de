/* E: machines that hwloc makes up, and calls about CPUs that fail. */
#include "cpu/affinity.h"
#include "support/harness.h"

#include <rigel/ext.h>

#include <errno.h>
#include <sched.h>
#include <unistd.h>

static const char *failing = "";
static int loads;
static int pretended_cpu; /* if not 0, the only one of the process */
static atomic_int bindings, bindings_to_pretended;

static bool fails(const char *call) {
    if (strcmp(call, failing) != 0)
        return false;
    errno = EPERM;
    return true;
}

int __real_hwloc_topology_init(hwloc_topology_t *topology);
int __real_hwloc_topology_load(hwloc_topology_t topology);
int __real_sched_getaffinity(pid_t thread, size_t bytes, cpu_set_t *set);
int __real_sched_setaffinity(pid_t thread, size_t bytes, const cpu_set_t *set);

int __wrap_hwloc_topology_init(hwloc_topology_t *topology) {
    return fails("init") ? -1 : __real_hwloc_topology_init(topology);
}

int __wrap_hwloc_topology_load(hwloc_topology_t topology) {
    loads++;
    return fails("load") ? -1 : __real_hwloc_topology_load(topology);
}

int __wrap_sched_getaffinity(pid_t thread, size_t bytes, cpu_set_t *set) {
    if (!pretended_cpu)
        return fails("get") ? -1 : __real_sched_getaffinity(thread, bytes, set);
    CPU_ZERO_S(bytes, set);
    CPU_SET_S(pretended_cpu, bytes, set);
    return 0;
}

int __wrap_sched_setaffinity(pid_t thread, size_t bytes, const cpu_set_t *set) {
    bindings++;
    if (!pretended_cpu)
        return fails("set") ? -1 : __real_sched_setaffinity(thread, bytes, set);
    bindings_to_pretended += CPU_ISSET_S(pretended_cpu, bytes, set) && CPU_COUNT_S(bytes, set) == 1;
    return 0;
}

static int count_call(const rigel_call *call) {
    ++**(atomic_int *const *)call->arg;
    return 0;
}

/* Starts, runs some tasks and stops. The strings of the result are copies. */
static rigel_machine_info machine_with(const char *assignments) {
    static char cpus[8192];
    atomic_int calls = 0, *counter = &calls;
    rigel_machine_info machine;
    start(assignments);
    for (int i = 0; i < 10; i++)
        must(rigel_submit(&(rigel_codelet){.cpu = count_call}, .arg = RIGEL_VALUE(counter)));
    must(rigel_get_machine(&machine));
    snprintf(cpus, sizeof cpus, "%s", machine.allowed_cpus);
    machine.allowed_cpus = cpus;
    must(rigel_shutdown());
    assert_int_equal(calls, 10);
    return machine;
}

TEST(a_plain_start_loads_no_topology) {
    for (char **entry = environ; *entry; entry++)
        if (strncmp(*entry, "HWLOC_", 6) == 0)
            skip_test("the environment steers hwloc");
    start("");
    must(rigel_shutdown());
    assert_int_equal(loads, 0);
}

TEST(the_kernel_and_hwloc_agree_on_the_cores) {
    rigel_machine_info counted = machine_with("");
    const char *cpus = format("%s", counted.allowed_cpus);
    rigel_machine_info listed = machine_with("RIGEL_BIND=core");
    assert_int_equal(counted.allowed_cores, listed.allowed_cores);
    assert_int_equal(counted.threads, listed.threads);
    assert_string_equal(cpus, listed.allowed_cpus);
}

TEST(hardware_threads_of_one_core_count_once) {
    char root[] = "/tmp/rigel-test-XXXXXX";
    int status;
    assert_non_null(mkdtemp(root));
    run_command(format("cd %s && for cpu in 0 1 2 3; do "
                       "  folder=sys/devices/system/cpu/cpu$cpu/topology; mkdir -p $folder; "
                       "  printf '%%08x\\n' $((5 << cpu %% 2)) > $folder/thread_siblings; "
                       "done",
                       root),
                &status);
    static const struct {
        const char *cpus;
        int cores;
    } cases[] = {{"0-3", 2}, {"0,2", 1}, {"1-2", 2}, {"3", 1}, {"0-5", 4}};
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
    for (size_t i = 0; i < COUNT(cases); i++) {
        hwloc_bitmap_list_sscanf(cpus, cases[i].cpus);
        assert_int_equal(affinity_count_cores(root, cpus), cases[i].cores);
    }
    hwloc_bitmap_free(cpus);
    run_command(format("rm -r %s", root), &status);
}

TEST(a_machine_without_cores_or_packages_counts_its_hardware_threads) {
    setenv("HWLOC_SYNTHETIC", "pu:3", 1);
    capture_stderr();
    rigel_machine_info machine = machine_with("RIGEL_BIND=core RIGEL_NCPU=5");
    assert_true(machine.packages == 1 && machine.cores == 3 && machine.allowed_cores == 3);
    assert_int_equal(bindings, 0);
    must_contain(captured(), "another machine", "HWLOC_THISSYSTEM=1");
}

TEST(a_process_takes_its_share_of_neighbouring_cores) {
    setenv("HWLOC_SYNTHETIC", "package:2 core:2 pu:2(indexes=0,4,2,6,1,5,3,7)", 1);
    must(rigel_share_machine((rigel_turn){1, 2}, (rigel_turn){0, 1}, (rigel_turn){0, 1}));
    rigel_machine_info machine = machine_with("");
    assert_int_equal(machine.allowed_cores, 2);
    assert_string_equal(machine.allowed_cpus, "1,3,5,7");
}

TEST(a_cpu_past_the_first_1024_is_found_and_bound_to) {
    pretended_cpu = 1500;
    assert_string_equal(machine_with("RIGEL_NCPU=2").allowed_cpus, "1500");
    setenv("HWLOC_SYNTHETIC", "package:8 core:100 pu:2", 1);
    rigel_machine_info machine = machine_with("RIGEL_NCPU=2 RIGEL_BIND=core HWLOC_THISSYSTEM=1");
    assert_true(machine.threads == 1600 && machine.allowed_cores == 1);
    assert_true(bindings >= 4 && bindings_to_pretended == bindings);
}

TEST(a_long_list_of_cpus_from_an_xml_file_stays_whole) {
    char path[] = "/tmp/rigel-test-XXXXXX";
    hwloc_topology_t topology;
    hwloc_bitmap_t odd = hwloc_bitmap_alloc();
    for (unsigned cpu = 1; cpu < 400; cpu += 2)
        hwloc_bitmap_set(odd, cpu);
    close(mkstemp(path));
    assert_true(!hwloc_topology_init(&topology) &&
                !hwloc_topology_set_synthetic(topology, "package:2 core:100 pu:2") &&
                !hwloc_topology_load(topology) && !hwloc_topology_restrict(topology, odd, 0) &&
                !hwloc_topology_export_xml(topology, path, 0));
    hwloc_topology_destroy(topology);
    hwloc_bitmap_free(odd);

    rigel_machine_info machine = machine_with(format("RIGEL_NCPU=2 HWLOC_XMLFILE=%s", path));
    assert_int_equal(machine.allowed_cores, 200);
    assert_int_equal(occurrences(machine.allowed_cpus, ","), 199);
    unlink(path);
}

TEST(a_failure_of_hwloc_stops_only_a_start_that_needs_it) {
    int cores = machine_with("").allowed_cores;
    failing = "init";
    set_environment("RIGEL_NCUDA=0 RIGEL_BIND=core");
    must_fail(rigel_init(NULL), RIGEL_ENOMEM, "hwloc cannot start");
    failing = "load";
    must_fail(rigel_init(NULL), RIGEL_ESYSTEM, "hwloc cannot read the machine");
    rigel_machine_info machine = machine_with("");
    assert_true(machine.allowed_cores == cores && machine.cores == cores);
    set_environment("RIGEL_NCUDA=0 HWLOC_XMLFILE=/dev/null");
    must_fail(rigel_init(NULL), RIGEL_ESYSTEM, "the HWLOC_ variables");
}

TEST(a_kernel_that_refuses_affinity_calls_still_runs_tasks) {
    failing = "get";
    rigel_machine_info machine = machine_with("RIGEL_NCPU=2");
    assert_true(machine.allowed_cores > 0 && machine.allowed_cores == machine.cores);
    failing = "set";
    capture_stderr();
    machine_with("RIGEL_NCPU=2 RIGEL_BIND=core");
    must_contain(captured(), "cannot bind a thread");
}
