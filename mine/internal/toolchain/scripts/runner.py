"""Runs test files with pytest or unittest: runner.py RUNNER RESULTS FILE...

It starts under python -I and loads the runner before the project's folders join
the path, so that no file of the project can stand in for it.
"""
import doctest
import importlib
import os
import sys
import traceback
import unittest

runner, results, *files = sys.argv[1:]
results = open(results, "w", buffering=1, encoding="utf-8", errors="replace")
del sys.argv[1:]


def record(outcome, name):
    print(outcome, " ".join(name.splitlines()), file=results)


def add_to_path(*folders):
    packages = [i for i, folder in enumerate(sys.path) if folder.endswith("-packages")]
    at = packages[0] if packages else len(sys.path)
    sys.path[at:at] = folders


class Plugin:
    def pytest_collectreport(self, report):
        if report.failed:
            record("stop", report.nodeid)

    def pytest_runtest_logreport(self, report):
        if report.failed:
            record("fail", report.nodeid)
        elif report.passed and report.when == "call" and not hasattr(report, "wasxfail"):
            record("pass", report.nodeid)


class Result(unittest.TextTestResult):
    def addSuccess(self, test):
        record("pass", test.id())

    def addFailure(self, test, err):
        super().addFailure(test, err)
        record("fail", test.id())

    def addError(self, test, err):
        super().addError(test, err)
        record("fail", test.id())

    def addSubTest(self, test, subtest, err):
        super().addSubTest(test, subtest, err)
        if err is not None:
            record("fail", test.id())


def load(file):
    folder, name = os.path.split(os.path.abspath(file)[: -len(".py")])
    while os.path.exists(os.path.join(folder, "__init__.py")):
        folder, package = os.path.split(folder)
        name = package + "." + name
    add_to_path(folder)
    try:
        return unittest.defaultTestLoader.loadTestsFromModule(importlib.import_module(name))
    except Exception:
        traceback.print_exc()
        record("stop", file)
        return unittest.TestSuite()


def cases(suite):
    """Leaves out doctests: they lie in the source, which is the agent's to write."""
    for test in suite:
        if isinstance(test, unittest.TestSuite):
            yield from cases(test)
        elif not isinstance(test, doctest.DocTestCase):
            yield test


if runner == "pytest":
    import pytest
add_to_path(*os.environ["PYTHONPATH"].split(":"))
if runner == "pytest":
    pytest.main(["-p", "no:cacheprovider", "--continue-on-collection-errors", "--maxfail=0", *files], [Plugin()])
else:
    suite = unittest.TestSuite(cases(load(file) for file in files))
    unittest.TextTestRunner(resultclass=Result, verbosity=0).run(suite)
