"""Fails each test in which `hostwarp check` finds something, with the findings as its reason."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Generator
from typing import Any

import pytest

from .extensions import helper_file

# A test may change the environment, and these with it.
_ENVIRONMENT = {name: value for name, value in os.environ.items() if "HOSTWARP_CHECK" in name}
_LOG = _ENVIRONMENT["HOSTWARP_CHECK_LOG"]
_read_up_to = os.path.getsize(_LOG)


def _new_findings(test: str) -> str:
    global _read_up_to
    start, _read_up_to = _read_up_to, os.path.getsize(_LOG)
    if start == _read_up_to:
        return ""
    command = [helper_file("hostwarp-findings"), str(start), test]
    environment = {**_ENVIRONMENT, "PATH": os.environ.get("PATH", os.defpath)}
    return subprocess.check_output(command, env=environment, text=True, errors="replace")


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport(item: Any) -> Generator[None, Any, None]:
    report = (yield).get_result()
    findings = _new_findings(item.nodeid)
    if findings and report.failed:
        report.sections.append(("hostwarp check", findings))
    elif findings:
        report.outcome, report.longrepr = "failed", findings.rstrip()
        vars(report).pop("wasxfail", None)
