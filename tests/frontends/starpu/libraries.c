/* The handles of cuBLAS and its like, outside CUDA functions. This file stands in for cuBLASLt;
 * gpu.c has the real libraries. */
#include "scene.h"

#include <starpu_cublasLt.h>

static int live_handles, status_of_create;

int cublasLtCreate(void **handle);
int cublasLtCreate(void **handle) {
    *handle = &live_handles;
    live_handles += !status_of_create;
    return status_of_create;
}

int cublasLtDestroy(void *handle);
int cublasLtDestroy(void *handle) {
    --*(int *)handle;
    return 0;
}

static void get_handle(void *place) {
    *(void **)place = starpu_cublasLt_get_local_handle();
}

TEST(the_main_thread_and_callbacks_get_a_library_handle) {
    void *in_callback = NULL;
    start_starpu("");
    starpu_cublasLt_init();
    status_of_create = 1; /* as without a GPU */
    assert_null(starpu_cublasLt_get_local_handle());
    status_of_create = 0;
    assert_ptr_equal(starpu_cublasLt_get_local_handle(), &live_handles);
    starpu_create_callback_task(get_handle, &in_callback);
    OK(starpu_task_wait_for_all());
    assert_ptr_equal(in_callback, &live_handles);
    assert_int_equal(live_handles, 1);
    starpu_cublasLt_shutdown();
    starpu_shutdown();
    assert_int_equal(live_handles, 0);
}
