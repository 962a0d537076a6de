/* The recursive programs on oneTBB, which has a thread for each core, the caller included. With
 * TBB_BIND=1 each stays on its core. The last child of a call goes to run_and_wait, which runs it
 * as a task without queueing it. */
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>
#include <oneapi/tbb/task_scheduler_observer.h>

#include "../../bench.h"
#include "../recursion.h"

#include <optional>
#include <sched.h>
#include <string.h>
#include <vector>

/* All groups share this, since a context for each would cost more than its tasks. */
static tbb::task_group_context context;

static uint64_t fib(int n) {
    if (n < 2)
        return n;
    uint64_t first = 0, second = 0;
    tbb::task_group children(context);
    children.run([&first, n] { first = fib(n - 1); });
    children.run_and_wait([&second, n] { second = fib(n - 2); });
    return first + second;
}

static void sort(uint32_t *numbers, size_t count) {
    if (count <= SORT_CUT_OFF)
        return sort_leaf(numbers, count);
    tbb::task_group children(context);
    children.run([=] { sort(numbers, count / 2); });
    children.run_and_wait([=] { sort(numbers + count / 2, count - count / 2); });
    merge_halves(numbers, count);
}

static uint64_t search(uint64_t seed) {
    uint64_t state = node_state(seed), sizes[BRANCHES];
    if (is_leaf(state))
        return 1;
    auto child = [&](int i) {
        return [size = &sizes[i], seed = state + i] { *size = search(seed); };
    };
    tbb::task_group children(context);
    for (int i = 0; i < BRANCHES - 1; i++)
        children.run(child(i));
    children.run_and_wait(child(BRANCHES - 1));
    return tree_size(sizes);
}

/* oneTBB has no setting for binding; an observer is its way to do that. */
class Binder : public tbb::task_scheduler_observer {
    std::vector<int> cpus;

  public:
    Binder() {
        cpu_set_t allowed;
        require(sched_getaffinity(0, sizeof allowed, &allowed) == 0, "sched_getaffinity fails");
        for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
            if (CPU_ISSET(cpu, &allowed))
                cpus.push_back(cpu);
        observe(true);
    }

    void on_scheduler_entry(bool) override {
        cpu_set_t own;
        CPU_ZERO(&own);
        CPU_SET(cpus[tbb::this_task_arena::current_thread_index() % cpus.size()], &own);
        require(sched_setaffinity(0, sizeof own, &own) == 0, "sched_setaffinity fails");
    }
};

static std::optional<Binder> binder;

static void start() {
    const char *setting = getenv("TBB_BIND");
    if (setting && strcmp(setting, "1") == 0)
        binder.emplace();
}

static void stop() {
    if (binder)
        binder->observe(false);
}

int main(int argc, char **argv) {
    static const fork_join tbb = {
        .start = start, .stop = stop, .fib = fib, .sort = sort, .search = search};
    return measure_recursion(&tbb, argc, argv);
}
