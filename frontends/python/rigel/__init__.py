"""Tasks on CPU cores and CUDA GPUs, ordered by the arrays that they use.

    @rigel.task
    def axpy(a: float, x: rigel.In, y: rigel.InOut) -> None:
        y += a * x

    x, y = rigel.data(np.ones(1000)), rigel.data(np.zeros(1000))
    axpy(2.0, x, y)        # returns at once
    print(y.numpy())       # waits for y alone

The result is that of making the calls one after another.
"""

from . import _core
from ._checkpoint import restore, save
from ._data import Data, Hold, data, empty, zeros
from ._errors import Cancelled, Deadlock, Error
from ._future import Future
from ._modes import Commute, In, InOut, Max, Min, Out, Scratch, Sum
from ._pictures import Picture
from ._runtime import Device, devices, init, stream, workers
from ._task import Task, task
from ._trace import Trace, trace
from ._waiting import cancel_all, shutdown, wait

__version__: str = _core.version()

__all__ = [
    "Cancelled",
    "Commute",
    "Data",
    "Deadlock",
    "Device",
    "Error",
    "Future",
    "Hold",
    "In",
    "InOut",
    "Max",
    "Min",
    "Out",
    "Picture",
    "Scratch",
    "Sum",
    "Task",
    "Trace",
    "cancel_all",
    "data",
    "devices",
    "empty",
    "init",
    "restore",
    "save",
    "shutdown",
    "stream",
    "task",
    "trace",
    "wait",
    "workers",
    "zeros",
]
