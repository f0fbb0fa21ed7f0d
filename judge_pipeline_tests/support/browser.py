"""A real browser for tests: the `chromium` on PATH, driven by Playwright."""

import contextlib
import shutil

import pytest
from playwright.sync_api import sync_playwright

from judge_pipeline_tests.support.processes import require_processes


@contextlib.contextmanager
def chromium():
    """Yields a Playwright `Browser`. The test is skipped where there is no Chromium."""
    require_processes()
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        pytest.skip("This test needs `chromium` on PATH.")
    with (
        sync_playwright() as playwright,
        contextlib.closing(playwright.chromium.launch(executable_path=path)) as browser,
    ):
        yield browser
