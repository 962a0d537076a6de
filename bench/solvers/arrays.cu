#include "arrays.cuh"

device_array::device_array(int width, int height)
    : plane{nullptr, width, height, static_cast<size_t>(width)} {
    size_t bytes = ld * ny * sizeof *cells;
    check(cudaMalloc(&cells, bytes));
    check(cudaMemset(cells, 0, bytes));
    check(cudaDeviceSynchronize()); /* a non-blocking stream would not wait for the zeros */
}

device_array::~device_array() {
    check(cudaFree(cells));
}

striped_array::striped_array(const char *name, int side, int count)
    : stripes(count), stripe_rows(side / count) {
    require(side % BLOCK_WIDTH == 0 && side % (count * BLOCK_ROWS) == 0,
            "a stripe is not a whole number of blocks");
    must(rigel_register_matrix(&whole, name, nullptr, side, side, side, sizeof(double)));
    rigel_grid grid = {.parts = {1, stripes.size()}};
    if (count > 1)
        must(rigel_partition(whole, stripes.data(), &grid));
    else
        stripes[0] = whole;
}

rigel_handle register_sum(const char *name) {
    rigel_handle sum;
    must(rigel_register_variable(&sum, name, nullptr, sizeof(double)));
    must(rigel_set_reduction(sum, RIGEL_SUM, RIGEL_DOUBLE));
    return sum;
}

border_accesses read_with_border(const striped_array &array, size_t stripe, rigel_handle boundary) {
    const std::vector<rigel_handle> &stripes = array.stripes;
    rigel_handle before = stripe > 0 ? stripes[stripe - 1] : boundary;
    rigel_handle after = stripe + 1 < stripes.size() ? stripes[stripe + 1] : boundary;
    return {{RIGEL_R(stripes[stripe]), RIGEL_R(before), RIGEL_R(after)}, 3};
}

bordered bordered_of(const rigel_buffer *data) {
    plane before = plane_of(data[1]);
    return {plane_of(data[0]), &before(0, before.ny - 1), scalar_of(data[2])};
}

rigel_handle register_boundary(int side) {
    rigel_handle boundary;
    rigel_buffer buffer;
    must(rigel_register_vector(&boundary, "boundary", nullptr, side, sizeof(double)));
    must(rigel_acquire(boundary, RIGEL_WRITE, &buffer));
    memset(buffer.ptr, 0, side * sizeof(double));
    must(rigel_release(boundary));
    return boundary;
}

struct fill {
    static constexpr bool SUMS = false, DIVIDES = false;
    plane x;
    struct settings {
        double scale;
        int first_row;
    } with;

    ON_BOTH_SIDES void operator()(int i, int j) const {
        uint32_t bits = static_cast<uint32_t>(i + (with.first_row + j) * x.nx) * 0x9e3779b1U;
        x(i, j) = with.scale * 0x1p-32 * ((bits ^ bits >> 15) * 0x85ebca6bU);
    }

    static fill from(const rigel_buffer *data, const void *arg) {
        return {plane_of(data[0]), *static_cast<const settings *>(arg)};
    }
};
CELLS_CODELET(fill);

void launch_fill(plane x, double scale, cudaStream_t stream) {
    launch(fill{x, {scale, 0}}, stream);
}

void submit_fill(const striped_array &x, double scale, int on) {
    fill::settings with = {scale, 0};
    for (rigel_handle stripe : x.stripes) {
        must(rigel_submit(&fill_codelet, .data = {RIGEL_W(stripe)}, .arg = RIGEL_VALUE(with),
                          .on = on));
        with.first_row += x.stripe_rows;
    }
}

struct dot {
    static constexpr bool SUMS = true, DIVIDES = false;
    plane x, y;
    double *sum;

    ON_BOTH_SIDES double operator()(int i, int j) const {
        return x(i, j) * y(i, j);
    }

    static dot from(const rigel_buffer *data, const void *) {
        return {plane_of(data[0]), plane_of(data[1]), scalar_of(data[2])};
    }
};
CELLS_CODELET(dot);

void launch_dot(plane x, plane y, double *sum, cudaStream_t stream) {
    launch(dot{x, y, sum}, stream);
}

void submit_dot(const striped_array &x, const striped_array &y, rigel_handle sum, int on) {
    must(rigel_discard(sum));
    for (size_t s = 0; s < x.stripes.size(); s++)
        must(rigel_submit(&dot_codelet,
                          .data = {RIGEL_R(x.stripes[s]), RIGEL_R(y.stripes[s]), RIGEL_REDUCE(sum)},
                          .on = on));
}
