"""Tells omac which tests pytest and unittest run. It prints nothing and changes no result."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Key = tuple[str, str]

PYTHON = os.path.normpath(globals()["HERE"])
FOLDER = os.path.dirname(PYTHON)
RANKS = ["skipped", "expected_failure", "passed", "failed"]
# In place of an unset PYTHONPATH, `$PYTHONPATH:src` would have named the current folder too.
ENTRIES = os.environ.get("PYTHONPATH", "").split(os.pathsep)
WANTS_CWD = PYTHON in ENTRIES and any(not entry.startswith(PYTHON) for entry in ENTRIES)


class Session:
    """The outermost run. Whatever its tests start sees no probe."""

    current: Session | None = None

    def __init__(self, runner: str) -> None:
        import json

        self.runner, self.dumps, self.write = runner, json.dumps, os.write
        self.outcomes: dict[Key, str] = {}
        self.busy = False
        self.file = os.path.join(FOLDER, "out", os.urandom(8).hex())
        self.saved = {name: os.environ[name] for name in ("PATH", "PYTHONPATH", "NODE_OPTIONS")
                      if name in os.environ}
        for name, value in self.saved.items():
            if name == "NODE_OPTIONS":
                rest = value.replace(f'--require "{FOLDER}/probe.cjs"', "").strip()
            else:
                entries = ["" if it == PYTHON and WANTS_CWD else it for it in value.split(":")]
                rest = ":".join(it for it in entries if not it.startswith(FOLDER + "/"))
            os.environ[name] = rest
            if not rest:
                del os.environ[name]
        Session.current = self
        self.tell(False)

    def note(self, key: Key, outcome: str) -> None:
        self.outcomes[key] = max(outcome, self.outcomes.get(key, outcome), key=RANKS.index)

    def tell(self, ended: bool) -> None:
        cases = [{"place": {"file": file}, "name": name, "outcome": outcome}
                 for (file, name), outcome in self.outcomes.items()]
        line = self.dumps([{"runner": self.runner, "ended": ended, "cases": cases}]) + "\n"
        try:
            descriptor = os.open(self.file, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
            self.write(descriptor, line.encode())
            os.close(descriptor)
        except OSError:
            pass

    def leave(self) -> None:
        os.environ.update(self.saved)
        Session.current = None


class Plugin:
    """pytest's hooks. Under xdist they get the workers' reports."""

    session: Session | None = None

    def pytest_load_initial_conftests(self, early_config: Any) -> None:
        options = early_config.known_args_namespace
        if Session.current is None and not (options.help or options.version):
            self.session, self.root = Session("pytest"), str(early_config.rootdir)
            early_config.add_cleanup(self.session.leave)

    def note(self, report: Any) -> None:
        if self.session and report.outcome in RANKS:
            file, _, name = report.nodeid.partition("::")
            expected = report.skipped and hasattr(report, "wasxfail")
            key = (f"{self.root}/{file}", name or "(the whole file)")
            self.session.note(key, "expected_failure" if expected else report.outcome)

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            self.note(report)

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.when == "call" or not report.passed:
            self.note(report)

    def pytest_sessionfinish(self) -> None:
        if self.session:
            self.session.tell(True)


def watch_pytest(module: Any) -> None:
    get_config = module.get_config

    def with_plugin(*args: Any, **named: Any) -> Any:
        config = get_config(*args, **named)
        if Session.current is None:
            config.pluginmanager.register(Plugin())
        return config

    module.get_config = with_plugin


def key_of(test: Any) -> Key:
    test = getattr(test, "test_case", test) if type(test).__name__ == "_SubTest" else test
    module, name = type(test).__module__, str(test.id())
    if type(test).__name__ == "_FailedTest":
        path = name.partition("_FailedTest.")[2].replace(".", "/") + ".py"
        places = (os.path.abspath(os.path.join(folder, path)) for folder in sys.path)
        return next(filter(os.path.isfile, places), ""), "(the whole file)"
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    return file, name[len(module) + 1:] if name.startswith(module + ".") else name


def is_absent(test: Any) -> bool:
    """Whether unittest made it up for a module or a test that was asked for and does not exist."""
    if type(test).__name__ != "_FailedTest":
        return False
    error, name = getattr(test, "_exception", None), str(test.id()).rpartition(".")[2]
    last = str(error).strip().rpartition("\n")[2]
    is_missing = "No module named" in last and last.endswith((f".{name}'", f"'{name}'"))
    return is_missing or isinstance(error, AttributeError)


def in_session(run: Callable[..., Any]) -> Callable[..., Any]:
    def wrapped(*args: Any, **named: Any) -> Any:
        if Session.current:
            return run(*args, **named)
        session = Session("unittest")
        try:
            return run(*args, **named)
        finally:
            session.tell(not session.busy)
            session.leave()

    return wrapped


def watch_unittest(module: Any) -> None:
    run = module.TestSuite.run

    def run_suite(suite: Any, result: Any, *args: Any, **named: Any) -> Any:
        session = Session.current
        if not session or session.runner != "unittest" or session.busy:
            return run(suite, result, *args, **named)
        outcomes, start = session.outcomes, result.startTest

        def start_test(test: Any) -> Any:
            if not is_absent(test):
                outcomes[key_of(test)] = "passed"
            return start(test)

        session.busy, result.startTest = True, start_test
        returned = run(suite, result, *args, **named)
        session.busy, result.startTest = False, start
        for name, outcome in (("skipped", "skipped"), ("expectedFailures", "expected_failure"),
                              ("failures", "failed"), ("errors", "failed"),
                              ("unexpectedSuccesses", "failed")):
            for entry in getattr(result, name, ()):
                test = entry[0] if isinstance(entry, tuple) else entry
                counts = outcome == "failed" or type(test).__name__ != "_SubTest"
                if counts and hasattr(test, "id") and not is_absent(test):
                    outcomes[key_of(test)] = outcome
        return returned

    module.TestSuite.run = in_session(run_suite)
    module.TestProgram.__init__ = in_session(module.TestProgram.__init__)


class Finder:
    """Calls a watcher when its module has been imported."""

    def __init__(self) -> None:
        self.watchers = {"_pytest.config": watch_pytest, "unittest": watch_unittest}

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in self.watchers:
            return None
        from importlib.machinery import PathFinder, SourceFileLoader

        spec: Any = PathFinder.find_spec(name, path)
        if not spec or not isinstance(spec.loader, SourceFileLoader):
            return None
        execute = spec.loader.exec_module

        def execute_and_watch(module: Any) -> None:
            execute(module)
            try:
                self.watchers[name](module)
            except AttributeError:
                pass

        vars(spec.loader)["exec_module"] = execute_and_watch
        return spec


sys.meta_path.insert(0, Finder())
sys.path[:] = [os.getcwd() if it == PYTHON else it for it in sys.path if it != PYTHON or WANTS_CWD]
# Python would have imported the next module of this name.
ours = sys.modules.pop("sitecustomize")
try:
    __import__("sitecustomize")
except ImportError as error:
    if error.name != "sitecustomize":
        raise
finally:
    sys.modules.setdefault("sitecustomize", ours)
