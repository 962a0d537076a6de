import pathlib
import threading

import numpy as np
import pytest
from common import add, add_after, fail

import rigel

if not (pathlib.Path(rigel.__file__).parent / "librigel-store.so.0").exists():
    pytestmark = pytest.mark.skip(reason="needs HDF5")


def samples():
    cells = np.arange(120.0).reshape(2, 3, 4, 5)
    return {
        "plain": cells,
        "turned": cells.T[::-1],
        "swapped": cells.astype(">i2"),
        "records": np.ones(2, [("a", "i1"), ("b", "f8", (2,))]),
        "scalar": np.array(1j),
        "nothing": np.zeros((0, 2)),
        "température": cells[0, 0, ::2, ::3],
    }


def test_a_save_has_the_values_at_its_place_in_the_order(tmp_path):
    h5py = pytest.importorskip("h5py", reason="needs h5py")
    latch, u = threading.Event(), rigel.data(np.arange(6.0).reshape(2, 3).T)
    add_after(latch, 1, u)
    saved = rigel.save(tmp_path / "run.h5", u=u, step=np.int64(7), notes={"by": ["me"]})
    add(100, u)
    latch.set()
    saved.result()
    with h5py.File(tmp_path / "run.h5") as file:
        assert file["u"][:].tolist() == [[1, 4], [2, 5], [3, 6]]
    found = rigel.restore(tmp_path / "run.h5", u=u)
    assert found == {"u": u, "step": 7, "notes": {"by": ["me"]}} and u[2, 1] == 6


def test_any_array_is_restored_into_any_strides(tmp_path):
    path = tmp_path / "all.h5"
    rigel.save(path, **samples())
    targets = {name: np.zeros(a.shape, a.dtype, order="F") for name, a in samples().items()}
    for found in rigel.restore(path), rigel.restore(path, **targets), targets:
        for name, wanted in samples().items():
            np.testing.assert_array_equal(np.asarray(found[name]), wanted, strict=True)


def test_the_first_format_opens():
    found = rigel.restore(pathlib.Path(__file__).with_name("format1.h5"))
    assert found["step"] == 3 and found["u"].numpy().tolist() == [[0, 2], [1, 3]]
    assert found["u"].dtype == ">i2"


def test_a_mismatch_changes_nothing(tmp_path):
    path, a = tmp_path / "run.h5", np.zeros(2)
    rigel.save(path, a=np.ones(2), b=np.ones((2, 3))).result()
    with pytest.raises(ValueError, match=r"has b as \(2, 3\) of float64"):
        rigel.restore(path, a=a, b=np.zeros((3, 2)))
    with pytest.raises(KeyError, match="no array 'c'"):
        rigel.restore(path, a=a, c=a)
    with pytest.raises(FileNotFoundError):
        rigel.restore(tmp_path / "other.h5")
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(rigel.Error, match=r"run\.h5.*truncated"):
        rigel.restore(path, a=a)
    assert not a.any()


def test_failed_data_is_never_saved(tmp_path):
    path, u = tmp_path / "run.h5", rigel.zeros(2)
    rigel.save(path, u=u, step=1)
    fail(u)
    with pytest.raises(KeyError):
        rigel.save(path, u=u, step=2).result()
    with pytest.raises(TypeError, match="not set"):
        rigel.save(path, wrong={1})
    with pytest.raises(TypeError, match="strings as its keys"):
        rigel.save(path, wrong=[{1: 2}])
    assert rigel.restore(path)["step"] == 1


def test_a_mapped_file_is_saved_as_it_was_at_the_call(tmp_path):
    mapped = np.memmap(tmp_path / "file", "u1", "w+", shape=1 << 24)
    rigel.save(tmp_path / "run.h5", mapped=mapped)
    mapped[-1] = 1
    assert rigel.restore(tmp_path / "run.h5")["mapped"][-1] == 0
