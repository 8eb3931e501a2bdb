"""Drives `isobar lab` from outside, as a user would."""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
import uuid
from pathlib import Path
from typing import Any

BUILD = Path(os.environ.get("ISOBAR_BUILD", Path(__file__).resolve().parent.parent / "build"))
ISOBAR = str(BUILD / "bin" / "isobar")


class Lab:
    """A running lab. Commands run on `first_host` unless told otherwise."""

    def __init__(self, toml: str, first_host: str) -> None:
        self.name = f"lab-{uuid.uuid4().hex[:8]}"
        self.first_host = first_host
        with tempfile.NamedTemporaryFile("w", suffix=".toml") as file:
            file.write(f'name = "{self.name}"\n{toml}')
            file.flush()
            self.process = subprocess.Popen([ISOBAR, "lab", "up", file.name], stdout=subprocess.PIPE, text=True)
            assert self.process.stdout is not None
            if "is up" not in self.process.stdout.readline():
                raise RuntimeError("the lab did not start")

    def __enter__(self) -> Lab:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.communicate()

    def command(self, host: str, *words: str) -> list[str]:
        return [ISOBAR, "lab", "exec", "--lab", self.name, host, "--", *words]

    def run(self, host: str, *words: str, check: bool = True) -> subprocess.CompletedProcess[str]:
        done = subprocess.run(self.command(host, *words), capture_output=True, text=True, timeout=400,
                              stdin=subprocess.DEVNULL)
        if check and done.returncode != 0:
            raise RuntimeError(f"{' '.join(words)} on {host}: {done.stderr}")
        return done

    def shell(self, host: str, script: str, check: bool = True) -> subprocess.CompletedProcess[str]:
        return self.run(host, "sh", "-c", script, check=check)

    def json(self, *words: str, host: str = "") -> Any:
        return json.loads(self.run(host or self.first_host, "isobar", "--json", *words).stdout)
