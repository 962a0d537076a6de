"""Each test gets a Rigel of its own. --for-runner prints the results for tests/run."""

import functools
import os
import re
import subprocess
import sys
import textwrap

import pytest

import rigel

for name in [name for name in os.environ if name.startswith("RIGEL_")]:
    del os.environ[name]


def pytest_addoption(parser):
    parser.addoption("--for-runner", metavar="PATTERN", help="run the tests that match")


def name_of(nodeid):
    return "python_tests " + nodeid.partition("::test_")[2].replace("[gpu]", "_gpu")


class RunnerReport:
    def __init__(self, pattern):
        self.pattern = pattern

    def pytest_collection_modifyitems(self, items):
        items[:] = [item for item in items if re.search(self.pattern, name_of(item.nodeid))]

    def pytest_runtest_logreport(self, report):
        name = name_of(report.nodeid)
        if report.failed:
            line = f"FAIL  {name}\n{textwrap.indent(report.longreprtext, ' ' * 6)}"
        elif report.skipped:
            line = f"skip  {name} ({report.longrepr[2].removeprefix('Skipped: ')})"
        elif report.when == "call":
            line = f"pass  {name}"
        else:
            return
        print(line, file=sys.__stdout__, flush=True)

    def pytest_collectreport(self, report):
        if report.failed:
            print(f"FAIL  python_tests {report.nodeid}\n{report.longreprtext}", file=sys.__stdout__)

    def pytest_sessionfinish(self, session):
        session.exitstatus = 0  # so any other status means that Python itself has died


def pytest_configure(config):
    if (pattern := config.getoption("--for-runner")) is not None:
        config.pluginmanager.register(RunnerReport(pattern))


@pytest.fixture(autouse=True)
def running(request):
    needs_own = {"device", "gpu", "stopped"} & set(request.fixturenames)
    if not needs_own:
        rigel.init(cpus=3, gpus=0)
    yield
    rigel.shutdown()


@pytest.fixture
def stopped():
    """The test starts Rigel itself, or only runs programs."""


@functools.cache
def has_gpu():
    rigel.init(cpus=1)
    found = bool(rigel.devices())
    rigel.shutdown()
    return found


@pytest.fixture
def gpu():
    if not has_gpu():
        pytest.skip("needs a GPU")
    rigel.init(cpus=3, gpus=1)


@pytest.fixture(params=["sim", "gpu"])
def device(request):
    """A simulated device, and a real one with CuPy."""
    if request.param == "sim":
        rigel.init(cpus=3, gpus=0, sim="sm_90:jitter=30us")
    else:
        request.getfixturevalue("gpu")
        pytest.importorskip("cupy", reason="needs CuPy")


@pytest.fixture
def start_program(tmp_path, stopped):
    """Starts a script that has numpy and rigel imported, as its first line."""
    started = []

    def start(source, **options):
        path = tmp_path / "program.py"
        path.write_text("import os, sys, time, numpy as np, rigel" + textwrap.dedent(source))
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        variables = os.environ | {"RIGEL_NCPU": "2", "RIGEL_NCUDA": "0"}
        started.append(
            subprocess.Popen(
                [sys.executable, path], text=True, env=variables, cwd=tmp_path, **options
            )
        )
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


@pytest.fixture
def run_program(start_program):
    def run(source):
        process = start_program(source)
        output, errors = process.communicate(timeout=100)
        return process.returncode, output, errors

    return run
