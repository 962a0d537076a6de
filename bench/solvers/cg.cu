/* Conjugate gradients for Poisson's equation, with the residual read at each iteration. The fused
 * form has three kernels, two of which also take a dot product. The other has one for each dot
 * product and update, and leaves their placement to Rigel. */
#include "twins.cuh"

#include <utility>

/* x = A p */
struct poisson {
    static constexpr bool SUMS = false, DIVIDES = false;
    plane x;
    bordered p;

    ON_BOTH_SIDES void operator()(int i, int j) const {
        x(i, j) = -p.laplacian(i, j);
    }

    static poisson from(const rigel_buffer *data, const void *arg) {
        return {plane_of(data[0]), bordered_of(data[1], arg)};
    }
};
CELLS_CODELET(poisson);

/* x = A p, and sum += p . x */
struct poisson_dot {
    static constexpr bool SUMS = true, DIVIDES = false;
    plane x;
    double *sum;
    bordered p;

    ON_BOTH_SIDES double operator()(int i, int j) const {
        double centre = p.inner(i, j), product = -p.laplacian(i, j);
        x(i, j) = product;
        return centre * product;
    }

    static poisson_dot from(const rigel_buffer *data, const void *arg) {
        return {plane_of(data[0]), scalar_of(data[1]), bordered_of(data[2], arg)};
    }
};
CELLS_CODELET(poisson_dot);

/* x += sign * factor * y */
struct axpy {
    static constexpr bool SUMS = false, DIVIDES = true;
    plane x, y;
    quotient factor;
    double sign;

    ON_BOTH_SIDES void operator()(int i, int j) const {
        x(i, j) += sign * factor.value * y(i, j);
    }

    static axpy from(const rigel_buffer *data, const void *arg) {
        return {plane_of(data[0]),
                plane_of(data[1]),
                {scalar_of(data[2]), scalar_of(data[3])},
                *static_cast<const double *>(arg)};
    }
};
CELLS_CODELET(axpy);

/* x += factor * p, r -= factor * q, and sum += r . r */
struct update_dot {
    static constexpr bool SUMS = true, DIVIDES = true;
    plane x, r, p, q;
    quotient factor;
    double *sum;

    ON_BOTH_SIDES double operator()(int i, int j) const {
        double solution = x(i, j) + factor.value * p(i, j);
        double residual = r(i, j) - factor.value * q(i, j);
        x(i, j) = solution;
        r(i, j) = residual;
        return residual * residual;
    }

    static update_dot from(const rigel_buffer *data, const void *) {
        return {plane_of(data[0]),
                plane_of(data[1]),
                plane_of(data[2]),
                plane_of(data[3]),
                {scalar_of(data[4]), scalar_of(data[5])},
                scalar_of(data[6])};
    }
};
CELLS_CODELET(update_dot);

/* x = r + factor * x */
struct direction {
    static constexpr bool SUMS = false, DIVIDES = true;
    plane x, r;
    quotient factor;

    ON_BOTH_SIDES void operator()(int i, int j) const {
        x(i, j) = r(i, j) + factor.value * x(i, j);
    }

    static direction from(const rigel_buffer *data, const void *) {
        return {plane_of(data[0]), plane_of(data[1]), {scalar_of(data[2]), scalar_of(data[3])}};
    }
};
CELLS_CODELET(direction);

struct plain_cg : plain_program {
    device_array x, r, p, q;
    /* Iterations take turns at the two rows. Each has p.q and r.r, so one call clears both. */
    device_array sums{2, 2};
    cudaEvent_t copied;
    bool is_fused;

    plain_cg(int side, bool fused)
        : x(side, side), r(side, side), p(side, side), q(side, side), is_fused(fused) {
        check(cudaEventCreateWithFlags(&copied, cudaEventDisableTiming));
        results = {x};
    }

    ~plain_cg() override {
        check(cudaEventDestroy(copied));
    }

    void start() override {
        launch_fill(x, 0, stream);
        launch_fill(r, 1, stream);
        launch_fill(p, 1, stream);
        check(cudaMemsetAsync(&sums(1, 1), 0, sizeof(double), stream));
        launch_dot(r, r, &sums(1, 1), stream);
    }

    void step(int index) override {
        int turn = index % 2;
        double *pq = &sums(0, turn), *next_rr = &sums(1, turn), *rr = &sums(1, 1 - turn);
        bordered p_with_border = {p};
        check(cudaMemsetAsync(pq, 0, 2 * sizeof(double), stream));
        if (is_fused) {
            launch(poisson_dot{q, pq, p_with_border}, stream);
            launch(update_dot{x, r, p, q, {rr, pq}, next_rr}, stream);
        } else {
            launch(poisson{q, p_with_border}, stream);
            launch_dot(p, q, pq, stream);
            launch(axpy{x, p, {rr, pq}, 1}, stream);
            launch(axpy{r, q, {rr, pq}, -1}, stream);
            launch_dot(r, r, next_rr, stream);
        }

        /* The last kernel runs while the host reads the residual, as it can under Rigel. */
        copy_to_pinned(next_rr);
        check(cudaEventRecord(copied, stream));
        launch(direction{p, r, {next_rr, rr}}, stream);
        check(cudaEventSynchronize(copied));
        readings.push_back(*pinned);
    }
};

struct task_cg : task_program {
    striped_array x, r;
    haloed_array p;
    striped_array q;
    rigel_handle pq = register_sum("p.q"), rr = register_sum("r.r");
    rigel_handle next_rr = register_sum("next r.r");
    bool is_fused;
    int on;

    task_cg(int side, int stripes, bool fused, int where)
        : x("x", side, stripes), r("r", side, stripes), p("p", side, stripes),
          q("q", side, stripes), is_fused(fused), on(where) {
        results = {x.whole};
    }

    void start() override {
        submit_fill(x, 0, on);
        submit_fill(r, 1, on);
        submit_fill(p, 1, on);
        submit_dot(r, r, rr, on);
    }

    void submit_fused() {
        must(rigel_discard(pq));
        for (size_t s = 0; s < q.stripes.size(); s++)
            must(
                rigel_submit(&poisson_dot_codelet,
                             .data = {RIGEL_W(q.stripes[s]), RIGEL_REDUCE(pq), RIGEL_R(p.halos[s])},
                             .arg = RIGEL_VALUE(p.borders[s]), .on = on));
        must(rigel_discard(next_rr));
        for (size_t s = 0; s < x.stripes.size(); s++)
            must(rigel_submit(&update_dot_codelet,
                              .data = {RIGEL_RW(x.stripes[s]), RIGEL_RW(r.stripes[s]),
                                       RIGEL_R(p.stripes[s]), RIGEL_R(q.stripes[s]), RIGEL_R(rr),
                                       RIGEL_R(pq), RIGEL_REDUCE(next_rr)},
                              .on = on));
    }

    void submit_axpy(const striped_array &to, double sign, const striped_array &from) {
        for (size_t s = 0; s < to.stripes.size(); s++)
            must(rigel_submit(&axpy_codelet,
                              .data = {RIGEL_RW(to.stripes[s]), RIGEL_R(from.stripes[s]),
                                       RIGEL_R(rr), RIGEL_R(pq)},
                              .arg = RIGEL_VALUE(sign), .on = on));
    }

    void submit_separate() {
        for (size_t s = 0; s < q.stripes.size(); s++)
            must(rigel_submit(&poisson_codelet,
                              .data = {RIGEL_W(q.stripes[s]), RIGEL_R(p.halos[s])},
                              .arg = RIGEL_VALUE(p.borders[s]), .on = on));
        submit_dot(p, q, pq, on);
        submit_axpy(x, 1, p);
        submit_axpy(r, -1, q);
        submit_dot(r, r, next_rr, on);
    }

    void step(int) override {
        if (is_fused)
            submit_fused();
        else
            submit_separate();
        for (size_t s = 0; s < p.stripes.size(); s++)
            must(rigel_submit(&direction_codelet,
                              .data = {RIGEL_RW(p.stripes[s]), RIGEL_R(r.stripes[s]),
                                       RIGEL_R(next_rr), RIGEL_R(rr)},
                              .on = on));
        read(next_rr);
        std::swap(rr, next_rr);
    }
};

/* The twins add in different orders. A run ends well before it converges, since rounding would then
 * be all that is left of the residuals. */
static twins cg_twins(int side, int stripes, bool fused, int on) {
    return {std::make_unique<plain_cg>(side, fused),
            std::make_unique<task_cg>(side, stripes, fused, on), side, 1e-8};
}

twins fused_cg_twins(int side, int stripes) {
    return cg_twins(side, stripes, true, RIGEL_ON_GPU);
}

twins placed_cg_twins(int side, int stripes) {
    return cg_twins(side, stripes, false, 0);
}
