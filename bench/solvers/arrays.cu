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

haloed_array::haloed_array(const char *name, int side, int count)
    : striped_array(name, side, count), halos(count, whole) {
    for (int s = 0; s < count; s++) {
        if (count > 1)
            must(rigel_halo(&halos[s], stripes[s], 0, 1, 0));
        borders.push_back({s > 0, s + 1 < count});
    }
}

bordered bordered_of(const rigel_buffer &halo, const void *arg) {
    border rows = *static_cast<const border *>(arg);
    plane all = plane_of(halo);
    plane inner = {&all(0, rows.before), all.nx, all.ny - rows.before - rows.after, all.ld};
    return {inner, rows.before > 0, rows.after > 0};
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
