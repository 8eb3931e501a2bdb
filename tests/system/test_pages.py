"""The portal's pages in Chromium, which runs on a host of a lab. The checks are in web/test."""

import subprocess
from pathlib import Path

from conftest import skip_without_namespaces
from lab import ISOBAR

skip_without_namespaces()

TESTS = Path(__file__).resolve().parents[2] / "web" / "test"


def test_pages():
    subprocess.run([ISOBAR, "lab", "up", TESTS / "lab.toml", "--", "node", TESTS / "pages.js"], check=True, timeout=500)
