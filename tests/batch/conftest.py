from pathlib import Path

import pytest


@pytest.fixture
def inbox(tmp_path, monkeypatch):
    """An empty folder for submissions, in a current folder of the test's own."""
    monkeypatch.chdir(tmp_path)
    Path("inbox").mkdir()
    return Path("inbox")
