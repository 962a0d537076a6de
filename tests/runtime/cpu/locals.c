/* rigel_get_local. */
#include "support/codelets.h"

#ifdef HAVE_CUDA
#include <rigel/cuda.h>
#endif

static atomic_int created, destroyed, refusals;

static int create(const rigel_call *call, void **value) {
    if (refusals > 0 && refusals-- > 0)
        return rigel_fail("no licence");
    int *owner = *value = malloc(sizeof *owner);
    *owner = call->worker;
    created++;
    return 0;
}

static void destroy(void *value) {
    destroyed++;
    free(value);
}

/* The name is the key, so neither it nor the struct need stay at one address. */
static int use_local(const rigel_call *call) {
    char name[] = {*(const char *)call->arg, '\0'};
    rigel_local local = {.name = name, .create = create, .destroy = destroy};
    void *value;
    int result = rigel_get_local(call, &local, &value);
    if (!result)
        assert_int_equal(*(int *)value, call->worker);
    return result;
}

#ifdef HAVE_CUDA
RIGEL_CUDA_LIBRARY_BODY(use_local_cuda, use_local);
static const rigel_codelet user = {.name = "user", .cpu = use_local, .cuda = &use_local_cuda};
#else
static const rigel_codelet user = {.name = "user", .cpu = use_local};
#endif

DEVICE_TEST(each_worker_has_one_local_of_each_name_until_shutdown) {
    for (int run = 0; run < 2; run++) {
        created = destroyed = 0;
        start_devices(2, "1M", "RIGEL_NCPU=1 RIGEL_CUDA_STREAMS=2");
        int workers = rigel_worker_count();
        for (int i = 0; i < 6 * workers; i++)
            must(rigel_submit(&user, .arg = {i / workers % 2 ? "a" : "b", 1},
                              .on = RIGEL_ON_WORKER(i % workers)));
        must(rigel_wait_all());
        assert_int_equal(created, 2 * workers);
        assert_int_equal(destroyed, 0);
        must(rigel_shutdown());
        assert_int_equal(destroyed, 2 * workers);
    }
}

DEVICE_TEST(a_failing_create_fails_the_task_and_is_tried_again) {
    start_devices(1, "1M", "RIGEL_NCPU=1");
    for (int worker = 0; worker < 2; worker++) {
        refusals = 1;
        must(rigel_submit(&user, .arg = {"a", 1}, .on = RIGEL_ON_WORKER(worker)));
        must_fail(rigel_wait_all(), RIGEL_ETASK, "\"user\"", "no licence");
        must(rigel_submit(&user, .arg = {"a", 1}, .on = RIGEL_ON_WORKER(worker)));
        must(rigel_wait_all());
    }
    must(rigel_shutdown());
    assert_int_equal(created, 2);
    assert_int_equal(destroyed, 2);
}

static int use_given_local(const rigel_call *call) {
    return rigel_get_local(call, pointer_in(call), &(void *){NULL});
}

TEST(a_bad_local_fails_the_task) {
    rigel_local *bad[] = {NULL, &(rigel_local){.name = "x"}, &(rigel_local){.create = create}};
    start("");
    for (size_t i = 0; i < COUNT(bad); i++) {
        must(rigel_submit(&(rigel_codelet){.cpu = use_given_local}, .arg = POINTER(bad[i])));
        must_fail(rigel_wait_all(), RIGEL_ETASK, "rigel_local");
    }
    must(rigel_shutdown());
}
