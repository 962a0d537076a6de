import pathlib
import runpy

import numpy as np
import pytest

import rigel

EXAMPLES = pathlib.Path(__file__).parents[3] / "examples/python"


def test_cholesky(device):
    pytest.importorskip("scipy", reason="needs SciPy")
    example = runpy.run_path(EXAMPLES / "cholesky.py")
    for names in (
        ["potrf", "invert", "solve", "syrk", "gemm"],
        [],
    ):  # first all on the device, then anywhere
        tasks = example["factor"].__globals__
        tasks.update(example)
        tasks.update({name: example[name].options(on="gpu") for name in names})
        matrix = np.empty((301, 301))
        example["fill_sample"](matrix)
        wanted = np.linalg.cholesky(matrix)
        example["factor"](matrix, 50)
        np.testing.assert_allclose(np.tril(matrix), wanted, atol=1e-12)
        with pytest.raises(np.linalg.LinAlgError):
            example["factor"](-np.eye(100), 50)
    assert example["timed_factor"](matrix, 64) > 0


def test_heat(device):
    example = runpy.run_path(EXAMPLES / "heat.py")
    wanted = np.random.default_rng(0).random((37, 21))
    example["spread"].__globals__["relax"] = example["relax"].options(on="gpu")
    found, change = example["spread"](wanted, 9)
    for _ in range(9):
        old = wanted.copy()
        wanted[1:-1, 1:-1] = (old[:-2, 1:-1] + old[2:, 1:-1] + old[1:-1, :-2] + old[1:-1, 2:]) / 4
    np.testing.assert_array_equal(found, wanted)
    assert change == abs(wanted - old).max() and rigel.devices()[0].copied_in


def test_the_pipeline_learns(device):
    pytest.importorskip("torch", reason="needs PyTorch")
    example = runpy.run_path(EXAMPLES / "pipeline.py")
    example["train"].__globals__["learn"] = example["learn"].options(on="gpu")
    right = example["train"](30)
    assert right[0] < 0.3 and right[-1] > 0.9
