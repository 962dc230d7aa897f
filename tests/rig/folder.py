"""A user's folder, and the `weir` binary run in it."""

import json
import os
import subprocess
from decimal import Decimal
from pathlib import Path

from rig import Json, settings


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def __truediv__(self, name: str) -> Path:
        return self.path / name

    def weir(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        emulator = {name: value for name, value in os.environ.items() if name.startswith("AWS_")}
        return subprocess.run(
            [str(settings.cli()), *arguments],
            cwd=self.path,
            env={"WEIR_HOME": ".home", **emulator},
            capture_output=True,
            text=True,
            timeout=settings.PATIENCE_SECONDS,
        )

    def run(self, pipeline: Json) -> Json:
        (self / "p.yaml").write_text(json.dumps(pipeline))
        done = self.weir("run", "p.yaml", "--json")
        assert done.stdout, done.stderr
        assert "panicked" not in done.stderr, done.stderr
        report: Json = json.loads(done.stdout)
        return report

    def succeeded(self, pipeline: Json) -> Json:
        report = self.run(pipeline)
        assert report["status"] == "succeeded", report["error"]
        return report

    def error(self, pipeline: Json) -> str:
        report = self.run(pipeline)
        assert report["status"] == "failed", report
        return str(report["error"])

    def rows(self, pipeline: Json) -> list[Json]:
        """What reaches a sink, with every digit of its numbers."""
        self.succeeded(pipeline | {"sinks": [{"file": "out.jsonl"}]})
        lines = (self / "out.jsonl").read_text().splitlines()
        return [json.loads(line, parse_float=Decimal) for line in lines]

    def rejects(self, report: Json) -> list[Json]:
        listed = self.weir("rejects", report["run"], "--json")
        return [json.loads(line) for line in listed.stdout.splitlines()]
