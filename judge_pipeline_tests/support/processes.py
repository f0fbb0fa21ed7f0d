"""`pytest --no-processes`, which skips each test that starts a command, a database or a browser."""

import pytest

allowed = True


def require_processes():
    """Called by whatever starts one, so that the tests that use it need no mark."""
    if not allowed:
        pytest.skip("It starts a process.")
