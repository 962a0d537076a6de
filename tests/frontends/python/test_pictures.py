from xml.etree import ElementTree

from common import add, axpy

import rigel


def elements(picture, tag):
    return list(ElementTree.fromstring(picture.svg).iter(f"{{http://www.w3.org/2000/svg}}{tag}"))


def test_the_graph_has_an_arrow_for_each_direct_dependency():
    whole, other = rigel.zeros(4), rigel.zeros(4)
    add(1, other)
    with rigel.trace() as trace:
        for piece in whole.partition(2):
            add(1, piece)
        rigel.task(id)(axpy(1, whole, other))
        add(1, whole)
    add(1, other)
    texts = [each.text for each in elements(trace.graph(), "text")]
    assert texts == ["5 tasks", "add", "add", "axpy", "id", "add"]
    assert len(elements(trace.graph(), "path")) == 4
    assert len(elements(trace.timeline(), "title")) == 5


def test_a_name_stays_text():
    def odd():
        pass

    odd.__name__ = '</text><script>&"\x01'
    with rigel.trace() as trace:
        rigel.task(odd)()
    for picture in trace.graph(), trace.timeline():
        assert '</text><script>&"\ufffd' in [each.text for each in elements(picture, "text")]
    assert "<script>" not in trace._repr_html_()


def test_an_empty_trace_and_a_long_one():
    y = rigel.zeros(1)
    for count, title in (0, "0 tasks"), (600, "500 of 600 tasks"):
        with rigel.trace() as trace:
            for _ in range(count):
                add(1, y)
        assert elements(trace.graph(), "text")[0].text == title
        assert len(elements(trace.timeline(), "title")) == count
