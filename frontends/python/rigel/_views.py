"""Tells the binding's list of views (binding/views.hpp) of the arrays that it did not see made."""

import functools
import gc
import sys
import traceback

import numpy as np

from . import _core


def add_older(array: object) -> None:
    """If that array or a base of it is older than this package, its views may be too."""
    if _core.list_array(array):
        _list_older_arrays()


def add_new_subclasses() -> None:
    if _list_subclasses(np.ndarray):
        for value in gc.get_objects():  # these include all objects of subclasses
            _core.list_array(value)


def _list_subclasses(kind: type) -> bool:
    """Whether any is new."""
    subclasses: list[type] = type.__subclasses__(kind)
    return any([_core.start_listing_subclass(each) | _list_subclasses(each) for each in subclasses])


@functools.cache
def _list_older_arrays() -> None:
    """The collector knows no plain ndarray, nor a dict or a tuple that holds nothing else."""
    holders = gc.get_objects()
    for innermost in sys._current_frames().values():
        holders += [list(frame.f_locals.values()) for frame, _ in traceback.walk_stack(innermost)]
    while holders:
        for value in gc.get_referents(holders.pop()):
            if type(value) in (dict, tuple) and not gc.is_tracked(value):
                holders.append(value)
            else:
                _core.list_array(value)


_list_subclasses(np.ndarray)
