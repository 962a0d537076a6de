"""The line that a long wait shows in a terminal or a notebook."""

import sys
import threading

from . import _core

_shown = ""


def _replace_with(line: str) -> None:
    global _shown
    stream = sys.stderr
    if line == _shown or not stream or threading.current_thread() is not threading.main_thread():
        return
    if stream.isatty() or type(stream).__module__.startswith("ipykernel"):
        stream.write(f"\r{line:{len(_shown)}}\r")
        stream.flush()
        _shown = line


def show(seconds: float) -> None:
    ended, submitted = _core.counts()
    _replace_with(
        f"rigel: waiting for {seconds:.0f} s; {ended:,} of {submitted:,} tasks have ended"
    )


def end() -> None:
    _replace_with("")
