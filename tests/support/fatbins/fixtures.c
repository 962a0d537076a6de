#include "fixtures.h"

#include <dlfcn.h>

extern const rigel_cuda_body fixture_sm80, fixture_sm90, fixture_sm90a, fixture_ptx75,
    fixture_future, fixture_sm100, fixture_sm100f, fixture_speed, fixture_size;

const int architectures[8] = {70, 75, 80, 86, 90, 100, 103, 120};

const struct fixture fixtures[] = {
#ifdef HAVE_CUDA
    {"sm80.o", " 80 86", &fixture_sm80},
    {"sm90.o", " 90", &fixture_sm90},
    {"sm90a.o", " 90", &fixture_sm90a},
    {"ptx75.o", " 75 80 86 90 100 103 120", &fixture_ptx75},
    {"future.o", " 75 80 86 90 100 103 120", &fixture_future}, /* given a driver new enough */
    {"shared.so", " 90", NULL},
    {"separate80.so", " 80 86", NULL},
    {"separate90.so", " 90", NULL},
    {"separateptx.so", " 80 86 90 100 103 120", NULL},
#endif
#ifdef HAVE_CUDA_FAMILIES
    {"sm100.o", " 100 103 120", &fixture_sm100},
    {"sm100f.o", " 100 103", &fixture_sm100f},
    {"speed.o", " 90", &fixture_speed},
    {"size.o", " 90", &fixture_size},
#endif
    {NULL, NULL, NULL}};

void need_fixtures(void) {
    if (!fixtures[0].file)
        skip_test("needs a build with nvcc");
}

const char *fixture_path(const char *file) {
    return built(format("tests/support/fatbins/%s", file));
}

static int increment(const rigel_call *call) {
    uint32_t *x = call->data[0].ptr;
    for (size_t i = 0; i < call->data[0].nx; i++)
        x[i]++;
    return 0;
}

rigel_codelet fixture_codelet(const char *file) {
    need_fixtures();
    const struct fixture *fixture = fixtures;
    while (fixture->file && strcmp(fixture->file, file) != 0)
        fixture++;
    assert_non_null(fixture->file);
    const rigel_cuda_body *body = fixture->body;
    if (!body) {
        void *library = dlopen(fixture_path(file), RTLD_NOW);
        assert_non_null(library);
        body = dlsym(library, format("fixture_%.*s", (int)strcspn(file, "."), file));
        assert_non_null(body);
    }
    return (rigel_codelet){.name = fixture->file, .cpu = increment, .cuda = body};
}

const char *tool(const char *arguments, int status) {
    return shell(status, format("'%s' %s", built("tools/rigel"), arguments));
}
