/* The three patterns that solvers are made of, each alone: a switch between stripes and the whole,
 * a reduction that the next kernel uses, and a small result that the program reads. */
#include "twins.cuh"

/* Two of these do not commute, so the result shows the order in which they ran. */
struct affine {
    static constexpr bool SUMS = false, DIVIDES = false;
    plane x;
    double slope;

    ON_BOTH_SIDES void operator()(int i, int j) const {
        x(i, j) = slope * x(i, j) + 1;
    }

    static affine from(const rigel_buffer *data, const void *arg) {
        return {plane_of(data[0]), *static_cast<const double *>(arg)};
    }
};
CELLS_CODELET(affine);

static const double STRIPE_SLOPE = 1.001, WHOLE_SLOPE = 0.999;

/* Working on stripes is the point of this program, so its plain twin has them too. */
struct plain_views : plain_program {
    device_array x;
    int stripe_rows;

    plain_views(int side, int stripes) : x(side, side), stripe_rows(side / stripes) {
        results = {x};
    }

    void start() override {
        launch_fill(x, 1, stream);
    }

    void step(int) override {
        for (int first = 0; first < x.ny; first += stripe_rows)
            launch(affine{{&x(0, first), x.nx, stripe_rows, x.ld}, STRIPE_SLOPE}, stream);
        launch(affine{x, WHOLE_SLOPE}, stream);
    }
};

struct task_views : task_program {
    striped_array x;

    task_views(int side, int stripes) : x("x", side, stripes) {
        results = {x.whole};
    }

    void start() override {
        submit_fill(x, 1, RIGEL_ON_GPU);
    }

    void step(int) override {
        for (rigel_handle stripe : x.stripes)
            must(rigel_submit(&affine_codelet, .data = {RIGEL_RW(stripe)},
                              .arg = RIGEL_VALUE(STRIPE_SLOPE), .on = RIGEL_ON_GPU));
        must(rigel_submit(&affine_codelet, .data = {RIGEL_RW(x.whole)},
                          .arg = RIGEL_VALUE(WHOLE_SLOPE), .on = RIGEL_ON_GPU));
    }
};

twins views_twins(int side, int stripes) {
    return {std::make_unique<plain_views>(side, stripes),
            std::make_unique<task_views>(side, stripes), 5000, 0};
}

/* The sum changes at each step, so the result shows one that was stale. The cells grow ever faster,
 * which limits the number of steps. */
struct shift {
    static constexpr bool SUMS = false, DIVIDES = false;
    plane x;
    const double *squares;

    ON_BOTH_SIDES void operator()(int i, int j) const {
        x(i, j) += 1e-9 * *squares;
    }

    static shift from(const rigel_buffer *data, const void *) {
        return {plane_of(data[0]), scalar_of(data[1])};
    }
};
CELLS_CODELET(shift);

struct plain_reduction : plain_program {
    device_array x, squares{1, 1};

    explicit plain_reduction(int side) : x(side, side) {
        results = {x};
    }

    void start() override {
        launch_fill(x, 1, stream);
    }

    void step(int) override {
        check(cudaMemsetAsync(squares.cells, 0, sizeof(double), stream));
        launch_dot(x, x, squares.cells, stream);
        launch(shift{x, squares.cells}, stream);
    }
};

struct task_reduction : task_program {
    striped_array x;
    rigel_handle squares = register_sum("x.x");

    task_reduction(int side, int stripes) : x("x", side, stripes) {
        results = {x.whole};
    }

    void start() override {
        submit_fill(x, 1, RIGEL_ON_GPU);
    }

    void step(int) override {
        submit_dot(x, x, squares, RIGEL_ON_GPU);
        for (rigel_handle stripe : x.stripes)
            must(rigel_submit(&shift_codelet, .data = {RIGEL_RW(stripe), RIGEL_R(squares)},
                              .on = RIGEL_ON_GPU));
    }
};

twins reduction_twins(int side, int stripes) {
    return {std::make_unique<plain_reduction>(side),
            std::make_unique<task_reduction>(side, stripes), 5000, 1e-11};
}

/* The kernel is as short as can be, so that it hides none of the round trip. */
static __global__ void store_kernel(double *result, int index) {
    *result = index + 1;
}

static int store_body(const rigel_call *call) {
    store_kernel<<<1, 1, 0, call->stream>>>(scalar_of(call->data[0]),
                                            *static_cast<const int *>(call->arg));
    return 0;
}

RIGEL_CUDA_BODY(store_cuda, store_body, store_kernel);
static const rigel_codelet store_codelet = {.name = "store", .cuda = &store_cuda};

static int describe_store(const rigel_described_call *call) {
    return rigel_launch(call, store_kernel, {1, 1}, scalar_of(call->data[0]),
                        *static_cast<const int *>(call->arg));
}

RIGEL_CUDA_DESCRIBED_BODY(described_store_cuda, describe_store, store_kernel);
static const rigel_codelet described_store_codelet = {.name = "store",
                                                      .cuda = &described_store_cuda};

struct plain_acquire : plain_program {
    device_array result{1, 1};

    void start() override {
    }

    void step(int index) override {
        store_kernel<<<1, 1, 0, stream>>>(result.cells, index);
        copy_to_pinned(result.cells);
        check(cudaStreamSynchronize(stream));
        readings.push_back(*pinned);
    }
};

struct task_acquire : task_program {
    rigel_handle result;
    const rigel_codelet *store;

    explicit task_acquire(const rigel_codelet *codelet) : store(codelet) {
        must(rigel_register_variable(&result, "result", nullptr, sizeof(double)));
    }

    void start() override {
    }

    void step(int index) override {
        must(rigel_submit(store, .data = {RIGEL_W(result)}, .arg = RIGEL_VALUE(index)));
        read(result);
    }
};

twins acquire_twins(int, int) {
    return {std::make_unique<plain_acquire>(),
            std::make_unique<task_acquire>(&described_store_codelet), 100000, 0};
}

twins ordinary_acquire_twins(int, int) {
    return {std::make_unique<plain_acquire>(), std::make_unique<task_acquire>(&store_codelet),
            100000, 0};
}
