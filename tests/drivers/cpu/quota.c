/* E1: quotas of CPU time and memory, read from made-up machines. */
#include "cpu/quota.h"
#include "support/harness.h"

static const char VERSION_1[] =
    "40 30 0:35 /docker/abc /sys/fs/cgroup/cpuset ro - cgroup cgroup rw,cpuset\n"
    "41 30 0:36 /docker/abc /sys/fs/cgroup/cpu ro - cgroup cgroup rw,cpu,cpuacct";
static const char VERSION_2[] =
    "29 23 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate";

/* `files` holds paths and contents in turn. */
static double measure(double (*read)(const char *root), const char *const *files) {
    char root[] = "/tmp/rigel-test-XXXXXX";
    int status;
    assert_non_null(mkdtemp(root));
    for (; *files; files += 2) {
        const char *path = format("%s/%s", root, files[0]);
        run_command(format("mkdir -p \"$(dirname '%s')\" && printf '%%s\\n' '%s' > '%s'", path,
                           files[1], path),
                    &status);
        assert_int_equal(status, 0);
    }
    double quota = read(root);
    run_command(format("rm -r %s", root), &status);
    return quota;
}

static double memory_left(const char *root) {
    struct quota quota = memory_quota(root);
    return quota.amount - (double)memory_taken(&quota);
}

#define QUOTA_OF(...) measure(cpu_quota, (const char *[]){__VA_ARGS__, NULL})
#define MEMORY_LEFT(...) measure(memory_left, (const char *[]){__VA_ARGS__, NULL})

TEST(the_cache_of_files_takes_nothing_of_a_memory_quota) {
    assert_true(MEMORY_LEFT("proc/self/mountinfo", VERSION_2, "proc/self/cgroup", "0::/job/step",
                            "sys/fs/cgroup/job/memory.max", "9000", "sys/fs/cgroup/job/memory.stat",
                            "anon 1000\nfile 7000\nshmem 200\nanon_thp 500",
                            "sys/fs/cgroup/job/step/memory.max", "max") == 7800);
    assert_true(MEMORY_LEFT("proc/self/mountinfo",
                            "40 30 0:35 / /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory",
                            "proc/self/cgroup", "6:memory:/job",
                            "sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712",
                            "sys/fs/cgroup/memory/job/memory.limit_in_bytes", "9000",
                            "sys/fs/cgroup/memory/job/memory.stat",
                            "rss 1\ntotal_cache 7000\ntotal_rss 1000\ntotal_shmem 200") == 7800);
}

TEST(a_containers_quota_is_read) {
    assert_true(QUOTA_OF("proc/self/mountinfo", VERSION_2, "proc/self/cgroup", "0::/",
                         "sys/fs/cgroup/cpu.max", "250000 100000") == 2.5);
    assert_true(QUOTA_OF("proc/self/mountinfo", VERSION_2, "proc/self/cgroup", "0::/",
                         "sys/fs/cgroup/cpu.max", "max 100000") == 0);
    assert_true(QUOTA_OF("proc/self/cgroup", "0::/") == 0);
}

TEST(the_tightest_ancestor_decides) {
    assert_true(QUOTA_OF("proc/self/mountinfo", VERSION_2, "proc/self/cgroup", "0::/slurm/job/step",
                         "sys/fs/cgroup/slurm/cpu.max", "800000 100000",
                         "sys/fs/cgroup/slurm/job/cpu.max", "300000 100000",
                         "sys/fs/cgroup/slurm/job/step/cpu.max", "max 100000") == 3);
}

TEST(a_version_1_quota_is_read_below_its_mount) {
    assert_true(QUOTA_OF("proc/self/mountinfo", VERSION_1, "proc/self/cgroup",
                         "5:cpuset:/elsewhere\n4:cpu,cpuacct:/docker/abc",
                         "sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000",
                         "sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000") == 0.5);
}

/* systemd writes a dash in a unit's name as \x2d, and mountinfo then escapes that backslash. */
TEST(paths_in_mountinfo_are_unescaped) {
    assert_true(QUOTA_OF("proc/self/mountinfo",
                         "29 23 0:26 /my\\134x2djob /mnt/c\\040groups rw - cgroup2 cgroup2 rw",
                         "proc/self/cgroup", "0::/my\\x2djob/step", "mnt/c groups/cpu.max",
                         "400000 100000", "mnt/c groups/step/cpu.max", "150000 100000") == 1.5);
}

static double quota_of_mount(const char *mounted_group, const char *own_group) {
    char mount[128], own[128];
    snprintf(mount, sizeof mount, "29 23 0:26 %s /mnt rw - cgroup2 cgroup2 rw", mounted_group);
    snprintf(own, sizeof own, "0::%s", own_group);
    return QUOTA_OF("proc/self/mountinfo", mount, "proc/self/cgroup", own, "mnt/cpu.max",
                    "200000 100000");
}

TEST(only_a_mount_above_the_own_group_counts) {
    assert_true(quota_of_mount("/job1", "/job1/step") == 2);
    assert_true(quota_of_mount("/job1", "/job10") == 0);
    assert_true(quota_of_mount("/other", "/job1") == 0);
    assert_true(quota_of_mount("/../..", "/step") == 2);  /* mounted outside the namespace */
    assert_true(quota_of_mount("/", "/../sibling") == 0); /* moved out of the namespace */
}
