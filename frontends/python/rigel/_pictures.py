"""Draws a task graph and a timeline as SVG."""

import collections
import os
import pathlib
import statistics
from collections.abc import Iterable, Sequence
from typing import NamedTuple
from xml.etree import ElementTree

_COLOURS = "#8dd3c7 #fdb462 #bebada #fb8072 #80b1d3 #b3de69 #fccde5 #d9d9d9 #ffed6f".split()
_MARGIN, _ROW, _LETTER = 12, 22, 7  # pixels


class Picture:
    """An SVG picture, which a notebook shows."""

    __module__ = "rigel"

    def __init__(self, svg: str) -> None:
        self.svg = svg

    def save(self, path: str | os.PathLike[str]) -> None:
        pathlib.Path(path).write_text(self.svg, encoding="utf-8")

    def _repr_svg_(self) -> str:
        return self.svg


class Bar(NamedTuple):
    name: str
    lane: str
    start: float  # seconds
    end: float


class _Canvas:
    def __init__(self, title: str, width: float, height: float) -> None:
        width = max(width, 2 * _MARGIN + _LETTER * len(title))
        self.root = ElementTree.Element(
            "svg",
            xmlns="http://www.w3.org/2000/svg",
            width=f"{width:.0f}",
            height=f"{height:.0f}",
            viewBox=f"0 0 {width:.0f} {height:.0f}",
            style="font: 12px sans-serif; max-width: 100%; height: auto",
        )
        self.add("rect", width=width, height=height, fill="white")
        self.add("text", title, x=_MARGIN, y=_MARGIN + 6, font_weight="bold")

    def add(
        self, tag: str, text: str = "", *, tip: str = "", **attributes: float | str
    ) -> ElementTree.Element:
        element = ElementTree.SubElement(self.root, tag)
        for name, value in attributes.items():
            element.set(name.replace("_", "-"), value if isinstance(value, str) else f"{value:.2f}")
        element.text = _printable(text)
        if tip:
            ElementTree.SubElement(element, "title").text = _printable(tip)
        return element

    def finish(self) -> Picture:
        return Picture(ElementTree.tostring(self.root, encoding="unicode"))


def _printable(text: str) -> str:
    """XML cannot hold control characters, even escaped."""
    return "".join(letter if letter.isprintable() else "\ufffd" for letter in text)


def _colours(names: Iterable[str]) -> dict[str, str]:
    return {name: _COLOURS[i % len(_COLOURS)] for i, name in enumerate(dict.fromkeys(names))}


def graph(title: str, names: Sequence[str], edges: Sequence[tuple[int, int]]) -> Picture:
    """Each task stands one row below its lowest predecessor, and near all of them."""
    before = collections.defaultdict(list)
    for early, late in edges:
        before[late].append(early)
    depths: list[int] = []
    rows = collections.defaultdict(list)
    for node in range(len(names)):
        depths.append(max((depths[early] + 1 for early in before[node]), default=0))
        rows[depths[node]].append(node)

    box = _LETTER * max(map(len, names), default=0) + 14
    pitch, drop, top = box + 10, 2.4 * _ROW, 2 * _MARGIN + _ROW
    width = pitch * max(map(len, rows.values()), default=0) + 2 * _MARGIN
    x: dict[int, float] = {}
    for depth in range(len(rows)):
        row = sorted(rows[depth], key=lambda n: statistics.fmean([x[e] for e in before[n]] or [0]))
        x.update((node, width / 2 + pitch * (i - (len(row) - 1) / 2)) for i, node in enumerate(row))

    canvas = _Canvas(title, width, top + drop * len(rows))
    for early, late in edges:
        x1, y1, x2, y2 = (
            x[early],
            top + drop * depths[early] + _ROW,
            x[late],
            top + drop * depths[late],
        )
        bend = (y1 + y2) / 2
        curve = f"M{x1:.0f} {y1:.0f}C{x1:.0f} {bend:.0f} {x2:.0f} {bend:.0f} {x2:.0f} {y2:.0f}"
        canvas.add("path", d=f"{curve}m-3 -5l3 5l3 -5", fill="none", stroke="#777")
    colours = _colours(names)
    for node, name in enumerate(names):
        y, tip = top + drop * depths[node], f"task {node + 1}"
        left = x[node] - box / 2
        canvas.add("rect", tip=tip, x=left, y=y, width=box, height=_ROW, rx=5, fill=colours[name])
        canvas.add("text", name, x=x[node], y=y + 15, text_anchor="middle")
    return canvas.finish()


def timeline(title: str, workers: Sequence[str], bars: Sequence[Bar]) -> Picture:
    lanes = list(dict.fromkeys([*workers, *(bar.lane for bar in bars)]))
    first = min((bar.start for bar in bars), default=0.0)
    span = max((bar.end for bar in bars), default=first) - first or 1e-6
    left, top, length = _MARGIN + _LETTER * 9, 2 * _MARGIN + 8, 820
    bottom = top + _ROW * len(lanes)
    colours = _colours(bar.name for bar in bars)
    canvas = _Canvas(title, left + length + 4 * _MARGIN, bottom + _ROW * (len(colours) + 1.5))

    for i, lane in enumerate(lanes):
        canvas.add("text", lane, x=_MARGIN, y=top + _ROW * i + 14)
    for i in range(6):
        x = left + length * i / 5
        canvas.add("line", x1=x, x2=x, y1=top, y2=bottom, stroke="#ddd")
        canvas.add("text", f"{span * i * 200:.4g} ms", x=x, y=bottom + 14, text_anchor="middle")
    # A GPU's task is queued before the last one has ended, and starts only after that.
    free_at = dict.fromkeys(lanes, first)
    for bar in sorted(bars, key=lambda bar: bar.start):
        start = (
            bar.start if bar.lane == "blocking" else min(max(bar.start, free_at[bar.lane]), bar.end)
        )
        free_at[bar.lane] = bar.end
        canvas.add(
            "rect",
            tip=f"{bar.name}: {(bar.end - start) * 1e3:.3g} ms",
            x=left + length * (start - first) / span,
            y=top + _ROW * lanes.index(bar.lane),
            width=max(length * (bar.end - start) / span, 0.5),
            height=_ROW - 3,
            fill=colours[bar.name],
            stroke="#555",
            stroke_width=0.3,
        )
    for i, (name, colour) in enumerate(colours.items(), 1):
        y = bottom + _ROW * i + 4
        canvas.add("rect", x=left, y=y, width=14, height=14, fill=colour)
        canvas.add("text", name, x=left + 20, y=y + 11)
    return canvas.finish()
