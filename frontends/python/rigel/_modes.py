"""The annotations that say how a task uses an argument."""

import enum
import re
import typing
from typing import Annotated, Any, TypeAlias


class Mode(enum.IntEnum):
    """The first five are rigel_mode's values. See binding/handle.hpp."""

    NONE = 0
    In = 1
    Out = 2
    InOut = 3
    Scratch = 4
    Commute = 16
    Sum = 32
    Min = 64
    Max = 128

    @property
    def writes(self) -> bool:
        return self not in (Mode.NONE, Mode.In, Mode.Scratch)


# The values of rigel_operation.
REDUCTIONS = {Mode.Sum: 101, Mode.Min: 102, Mode.Max: 103}

# A body may get the array of any library, so a type checker takes these for Any.
In: TypeAlias = Annotated[Any, Mode.In]
"""The body only reads the array."""
Out: TypeAlias = Annotated[Any, Mode.Out]
"""The body writes every element, and the old values are not fetched."""
InOut: TypeAlias = Annotated[Any, Mode.InOut]
"""The body reads and writes the array."""
Commute: TypeAlias = Annotated[Any, Mode.Commute]
"""As InOut, but such tasks may take their turns in any order."""
Scratch: TypeAlias = Annotated[Any, Mode.Scratch]
"""The body gets its worker's own array of that shape, with no contents."""
Sum: TypeAlias = Annotated[Any, Mode.Sum]
"""The body adds into a partial result, so such tasks run at the same time."""
Min: TypeAlias = Annotated[Any, Mode.Min]
"""As Sum, for the least of each element."""
Max: TypeAlias = Annotated[Any, Mode.Max]
"""As Sum, for the greatest of each element."""

_NAMED = re.compile(r"\b(In|Out|InOut|Commute|Scratch|Sum|Min|Max)\b")


def mode_of(annotation: object, names: dict[str, Any]) -> Mode:
    """The mode in an annotation such as In, In | None or list[In].

    `names` are the globals of the function, for an annotation that is still text.
    """
    if isinstance(annotation, typing.ForwardRef):
        annotation = annotation.__forward_arg__
    if isinstance(annotation, str):
        try:
            return mode_of(eval(annotation, names), names)
        except (NameError, AttributeError, SyntaxError):  # such as a name that is imported locally
            named = _NAMED.search(annotation)
            return Mode[named[1]] if named else Mode.NONE
    if isinstance(annotation, Mode):
        return annotation
    if typing.get_origin(annotation):
        parts = [part for part in typing.get_args(annotation) if not isinstance(part, str)]
        modes = {mode_of(part, names) for part in parts} - {Mode.NONE}
        if len(modes) > 1:
            raise TypeError(f"the annotation {annotation} has more than one mode")
        return modes.pop() if modes else Mode.NONE
    return Mode.NONE
