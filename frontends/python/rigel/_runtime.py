"""Starting Rigel, and what it has found on the machine."""

import os
import threading
from typing import NamedTuple

from . import _core
from ._errors import Error

HOST = -1  # in place of a device's index
_NONE = -1  # RIGEL_NONE

_starting = threading.Lock()
has_exited = False


def is_running() -> bool:
    return _core.epoch() % 2 == 1


def _count(name: str, value: int | None) -> int:
    if value is not None and value < 0:
        raise ValueError(f"{name} cannot be {value}")
    return 0 if value is None else value or _NONE


def init(
    *,
    cpus: int | None = None,
    gpus: int | None = None,
    gpu_memory: int | None = None,
    host_memory: int | None = None,
    spill_dir: str | os.PathLike[str] | None = None,
    check: str | None = None,
    sim: str | None = None,
) -> None:
    """Starts Rigel with settings other than the defaults. Without it, the first use starts Rigel.

    The arguments stand for RIGEL_NCPU, RIGEL_NCUDA, RIGEL_CUDA_MEMORY, RIGEL_HOST_MEMORY,
    RIGEL_SPILL_DIR, RIGEL_CHECK and RIGEL_SIM, and those variables win. Sizes are in bytes.
    """
    with _starting:
        if is_running():
            raise Error(
                "Rigel is running already; call rigel.init earlier, or rigel.shutdown first"
            )
        _core.init(
            _count("cpus", cpus),
            _count("gpus", gpus),
            int(gpu_memory or 0),
            int(host_memory or 0),
            None if spill_dir is None else os.fspath(spill_dir),
            check,
            sim,
        )


def start() -> None:
    """Starts Rigel unless it is running."""
    if is_running():
        return
    if has_exited:
        raise Error("Rigel has shut down, since the interpreter is exiting")
    with _starting:
        if not is_running():
            _core.init(0, 0, 0, 0, None, None, None)


class Device(NamedTuple):
    """A GPU that Rigel uses. Sizes are in bytes."""

    name: str
    model: str
    ordinal: int  # as CUDA numbers it; -1 if the device is simulated
    memory: int
    memory_used: int  # by Rigel's copies of data
    copied_in: int
    copied_out: int


def devices() -> list[Device]:
    """The GPUs in use, with their figures as of now."""
    start()
    return [Device(*_core.describe_device(i)) for i in range(_core.device_count())]


def workers() -> list[str]:
    """The names of the workers: those of the CPU, then one for each stream of each GPU."""
    start()
    return _core.workers()


def stream() -> int:
    """In a GPU body, the task's cudaStream_t as a number. Anywhere else, 0."""
    return _core.stream()
