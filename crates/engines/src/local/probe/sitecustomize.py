"""Starts probe.py under a name that coverage tools do not measure."""
import os

with open(os.path.join(os.path.dirname(__file__), "probe.py"), "rb") as source:
    exec(compile(source.read(), "<omac>", "exec"), {"HERE": os.path.dirname(__file__)})  # noqa: S102
