/* Each row of the benchmark is one program written twice: in plain CUDA, and as Rigel's tasks. */
#ifndef RIGEL_BENCH_TWINS_CUH
#define RIGEL_BENCH_TWINS_CUH

#include "arrays.cuh"

#include <memory>
#include <vector>

struct program {
    virtual ~program() = default;
    virtual void start() = 0;         /* goes back to the first state */
    virtual void step(int index) = 0; /* from 0 after each start */
    virtual void wait() = 0;

    std::vector<double>
        readings; /* what the steps have read back, which both twins must agree on */
};

struct plain_program : program {
    plain_program() {
        check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
        check(cudaMallocHost(&pinned, sizeof *pinned));
    }

    ~plain_program() override {
        check(cudaFreeHost(pinned));
        check(cudaStreamDestroy(stream));
    }

    void wait() override {
        check(cudaGetLastError());
        check(cudaStreamSynchronize(stream));
    }

    void copy_to_pinned(const double *scalar) {
        check(cudaMemcpyAsync(pinned, scalar, sizeof *pinned, cudaMemcpyDeviceToHost, stream));
    }

    cudaStream_t stream;
    double *pinned;
    std::vector<plane> results;
};

/* Its handles end with the runtime, which each row starts anew. */
struct task_program : program {
    void wait() override {
        must(rigel_wait_all());
    }

    void read(rigel_handle scalar) {
        rigel_buffer buffer;
        must(rigel_acquire(scalar, RIGEL_READ, &buffer));
        readings.push_back(*static_cast<const double *>(buffer.ptr));
        must(rigel_release(scalar));
    }

    std::vector<rigel_handle> results; /* in the order of the plain twin's */
};

struct twins {
    std::unique_ptr<plain_program> plain;
    std::unique_ptr<task_program> tasks;
    int most_steps;   /* that may follow one start */
    double tolerance; /* of the relative difference between their results */
};

/* Each works on square arrays of `side` cells a side, which only Rigel's twin cuts into stripes. */
twins views_twins(int side, int stripes);
twins reduction_twins(int side, int stripes);
twins acquire_twins(int side, int stripes);
twins ordinary_acquire_twins(int side, int stripes);
twins fused_cg_twins(int side, int stripes);
twins placed_cg_twins(int side, int stripes);
twins heat_twins(int side, int stripes);

#endif
