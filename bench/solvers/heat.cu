/* The heat equation by explicit steps, after each of which CUB finds the maximum of the whole
 * array. The maxima stay on the device, in a table with a cell for each step. */
#include "twins.cuh"

#include <cub/device/device_reduce.cuh>

constexpr int TABLE_SIDE = BLOCK_WIDTH;

struct diffuse {
    static constexpr bool SUMS = false, DIVIDES = false;
    plane x;
    bordered old;

    ON_BOTH_SIDES void operator()(int i, int j) const {
        x(i, j) = old.inner(i, j) + 0.2 * old.laplacian(i, j);
    }

    static diffuse from(const rigel_buffer *data, const void *arg) {
        return {plane_of(data[0]), bordered_of(data[1], arg)};
    }
};
CELLS_CODELET(diffuse);

/* CUB needs `x` to be dense, as the copies that Rigel allocates are. */
static cudaError_t launch_maximum(void *space, size_t &bytes, plane x, double *maximum,
                                  cudaStream_t stream) {
    return cub::DeviceReduce::Max(space, bytes, x.cells, maximum, x.nx * x.ny, stream);
}

/* The scratch space that the maximum needs, in doubles. */
static int space_for(int side) {
    size_t bytes = 0;
    check(launch_maximum(nullptr, bytes, {nullptr, side, side, 0}, nullptr, nullptr));
    return static_cast<int>(bytes / sizeof(double) + 1);
}

static int maximum_body(const rigel_call *call) {
    const rigel_buffer *data = call->data;
    size_t bytes = data[2].nx * sizeof(double);
    double *maximum = scalar_of(data[1]) + *static_cast<const int *>(call->arg);
    return launch_maximum(data[2].ptr, bytes, plane_of(data[0]), maximum, call->stream);
}

RIGEL_CUDA_LIBRARY_BODY(maximum_cuda, maximum_body);
static const rigel_codelet maximum_codelet = {.name = "maximum", .cuda = &maximum_cuda};

struct plain_heat : plain_program {
    device_array u[2], space, maxima{TABLE_SIDE, TABLE_SIDE};

    explicit plain_heat(int side) : u{{side, side}, {side, side}}, space(space_for(side), 1) {
        results = {u[0], u[1], maxima};
    }

    void start() override {
        launch_fill(u[0], 1, stream);
        launch_fill(maxima, 0, stream);
    }

    void step(int index) override {
        plane old = u[index % 2], next = u[1 - index % 2];
        size_t bytes = space.nx * sizeof(double);
        launch(diffuse{next, {old}}, stream);
        check(launch_maximum(space.cells, bytes, next, maxima.cells + index, stream));
    }
};

struct task_heat : task_program {
    haloed_array u[2];
    striped_array maxima{"maxima", TABLE_SIDE, 1};
    rigel_handle space;

    task_heat(int side, int stripes) : u{{"u0", side, stripes}, {"u1", side, stripes}} {
        must(rigel_register_vector(&space, "space", nullptr, space_for(side), sizeof(double)));
        results = {u[0].whole, u[1].whole, maxima.whole};
    }

    void start() override {
        submit_fill(u[0], 1, RIGEL_ON_GPU);
        submit_fill(maxima, 0, RIGEL_ON_GPU);
    }

    void step(int index) override {
        const haloed_array &old = u[index % 2], &next = u[1 - index % 2];
        for (size_t s = 0; s < next.stripes.size(); s++)
            must(rigel_submit(&diffuse_codelet,
                              .data = {RIGEL_W(next.stripes[s]), RIGEL_R(old.halos[s])},
                              .arg = RIGEL_VALUE(old.borders[s]), .on = RIGEL_ON_GPU));
        must(rigel_submit(
            &maximum_codelet,
            .data = {RIGEL_R(next.whole), RIGEL_RW(maxima.whole), RIGEL_SCRATCH(space)},
            .arg = RIGEL_VALUE(index)));
    }
};

twins heat_twins(int side, int stripes) {
    return {std::make_unique<plain_heat>(side), std::make_unique<task_heat>(side, stripes),
            TABLE_SIDE * TABLE_SIDE, 0};
}
