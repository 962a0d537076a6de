"""CuPy, PyTorch and Numba. Those that need a real GPU have names that end in _gpu."""

import numpy as np
import pytest
from common import add, add_late

import rigel
from rigel import In, InOut, Out


@pytest.fixture
def cupy():
    return pytest.importorskip("cupy", reason="needs CuPy")


@pytest.fixture
def torch():
    return pytest.importorskip("torch", reason="needs PyTorch")


def test_a_function_for_pytorch_gets_tensors_on_a_cpu(torch):
    @rigel.task(gpu="torch")
    def relu(x: In, y: Out):
        y.copy_(x.relu())
        return x[1:], torch.get_num_threads()

    x, y = torch.tensor([-1.0, 2.0]), torch.zeros(2)
    result = relu(x, y)
    add_late(1, rigel.data(x[:]))
    assert torch.sum(x) == 3 and (y + 1).tolist() == [1, 3] and type(x) is torch.Tensor
    assert result.result()[0].tolist() == [2] and result.result()[1] == 1
    with pytest.raises(ValueError, match="reversed"):
        relu(np.zeros(2)[::-1], y)


def test_bodies_get_their_librarys_arrays_and_the_tasks_stream_gpu(gpu, cupy, torch):
    @rigel.task
    def look(x: InOut): ...

    @look.gpu("cupy")
    def _(x):
        x += 1
        return type(x), cupy.cuda.get_current_stream().ptr, rigel.stream()

    @rigel.task(gpu="torch", cpu=False)
    def look_with_torch(x: InOut):
        x *= 3
        return type(x), torch.cuda.current_stream().cuda_stream, rigel.stream()

    x = rigel.zeros((2, 3), order="F")
    for task, wanted in (look.options(on="gpu"), cupy.ndarray), (look_with_torch, torch.Tensor):
        kind, current, own = task(x).result()
        assert kind is wanted and current == own != 0
    assert x.numpy().tolist() == [[3] * 3] * 2


def test_tasks_may_share_cupys_fft_plans_gpu(gpu, cupy):
    @rigel.task(gpu="cupy", cpu=False)
    def transform(value, y: Out):
        x = cupy.full(1_000_003, value, complex)  # a prime length needs the plan's workspace
        for _ in range(4):
            x = cupy.fft.ifft(cupy.fft.fft(x))
        y[...] = abs(x - value).max()

    errors = [rigel.empty(()) for _ in range(32)]
    for value, y in enumerate(errors):
        transform(value, y)
    assert max(y.item() for y in errors) < 1e-6


def test_tasks_draw_distinct_numbers_from_cupys_generator_gpu(gpu, cupy):
    @rigel.task(gpu="cupy", cpu=False)
    def draw(y: Out):
        y[...] = cupy.random.random(1 << 24)[:4096]

    drawn = [rigel.empty(4096) for _ in range(32)]
    for y in drawn:
        draw(y)
    assert len(np.unique(drawn)) == 32 * 4096


def test_a_numba_kernel_gpu(gpu):
    cuda = pytest.importorskip("numba.cuda", reason="needs Numba")

    @cuda.jit
    def double(x):
        if cuda.grid(1) < len(x):
            x[cuda.grid(1)] *= 2

    @rigel.task(gpu="interface", cpu=False, one_stream=False)
    def launch(x: InOut, on_own_stream):
        double[256, 256, cuda.external_stream(rigel.stream()) if on_own_stream else 0](x)

    x = np.ones(65536)
    data = rigel.data(x)
    for step in range(20):
        launch(data, step % 2)
    assert (x == 2**20).all()


def test_arrays_on_the_card_are_used_in_place_gpu(gpu, cupy, torch):
    for own in cupy.zeros((300, 200))[:, :150].T, torch.zeros(300, 200, device="cuda").T:
        data = rigel.data(own)
        for step in range(1, 4):
            own += 1
            add.options(on="gpu")(10, data)
            add_late(100, data.partition(2)[0])
            assert float(own[0, 0]) == 111 * step and float(own.min()) == 11 * step
        data[...] = 5
        assert float(own.max()) == 5
    with cupy.cuda.Stream(non_blocking=True):
        own = cupy.zeros(1 << 26)
        for _ in range(200):
            own += 1
        assert rigel.data(own)[-1] == 200


def test_temporaries_and_results_are_safe_across_streams_gpu(gpu, cupy, torch):
    for library, ones in ("cupy", cupy.ones), ("torch", lambda n: torch.ones(n, device="cuda")):

        @rigel.task(gpu=library, cpu=False, one_stream=False)
        def make(value, ones=ones):
            return ones(1 << 22) * value

        @rigel.task(gpu=library, cpu=False, one_stream=False)
        def use(made: In, y: Out):
            for _ in range(20):
                y[...] = (made + 1).max() + (made - 1).min()

        sums = [rigel.empty(()) for _ in range(100)]
        for value, y in enumerate(sums):
            use(make(value), y)
        assert [y.item() for y in sums] == list(range(0, 200, 2))


def test_results_and_exceptions_of_gpu_bodies_gpu(gpu, cupy):
    @rigel.task(gpu="cupy", cpu=False)
    def head(x: In):
        return x[:2]

    @rigel.task(gpu="cupy", cpu=False)
    def refused(x: InOut):
        cupy.RawKernel('extern "C" __global__ void k() {}', "k")((1,), (2048,), ())

    @rigel.task(gpu="cupy", cpu=False)
    def reshape(*, x: In):
        x.shape = (2, 2)

    y = rigel.zeros(4)
    reshape(x=y)
    assert head(y).result().shape == (2,)
    before = head(y)
    add.options(on="gpu")(1, y)
    assert rigel.task(lambda x: x)(y).result().sum() == 4 and before.result().sum() == 0
    assert head(rigel.task(np.ones)(3)).result().sum() == 2
    refused(y)
    with pytest.raises(cupy.cuda.driver.CUDADriverError):
        y.numpy()


def test_the_pools_and_rigel_share_a_card_gpu(gpu, cupy, torch):
    @rigel.task(gpu="cupy", cpu=False)
    def fill(value, y: Out):
        y[...] = value

    @rigel.task(gpu="cupy", cpu=False)
    def with_cupy(size):
        return float(cupy.ones(size, "u1")[-1])

    @rigel.task(gpu="torch", cpu=False)
    def with_torch(size):
        return float(torch.ones(size, dtype=torch.uint8, device="cuda")[-1])

    def fill_card():
        for value, block in enumerate(blocks):
            fill(value, block)
        rigel.wait()

    gib = 1 << 30
    blocks = [rigel.empty(gib // 4, "u1") for _ in range(23)]
    assert with_cupy(1).result() == with_torch(1).result() == 1
    fill(0, rigel.empty(1, "u1")).result()
    cupy.get_default_memory_pool().free_all_blocks()
    torch.cuda.empty_cache()
    ballast = cupy.cuda.Memory(cupy.cuda.runtime.memGetInfo()[0] - 6 * gib)
    try:
        for task, size in (with_cupy, 5 * gib), (with_torch, 5 * gib // 2):
            fill_card()
            assert rigel.devices()[0].memory_used > 2 * gib
            assert task(size).result() == 1
        assert [block[-1] for block in blocks] == list(range(len(blocks)))
        del blocks[:]
        assert with_cupy(5 * gib).result() == 1
        fill(7, large := rigel.empty(4 * gib, "u1")).result()
        large.discard()
    finally:
        del ballast
