"""`weir serve` on loopback."""

import json
import os
import re
import subprocess
from pathlib import Path
from typing import Any

from rig import settings
from rig.waiting import until


class Server:
    def __init__(self, folder: Path, *arguments: str | Path, **environment: str) -> None:
        self.home = folder / "home"
        self._log = folder / "serve.log"
        inherited = {key: value for key, value in os.environ.items() if not key.startswith("WEIR_")}
        self._environment = inherited | {"WEIR_HOME": str(self.home)} | environment
        with self._log.open("w") as log:
            self._process = subprocess.Popen(
                [settings.cli(), "serve", "--listen", "127.0.0.1:0", *arguments],
                cwd=folder,
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        try:
            self.url = until(self._address, "weir serve to listen")
        except BaseException:
            self.close()
            raise

    def printed(self) -> str:
        return self._log.read_text()

    def command(self, *arguments: str) -> Any:
        """Runs `weir` on the same state, and gives the JSON that it prints."""
        line = [str(settings.cli()), *arguments, "--json"]
        return json.loads(
            subprocess.check_output(line, cwd=self.home.parent, env=self._environment)
        )

    def close(self) -> None:
        """Kills it."""
        self._process.kill()
        self._process.wait()

    def _address(self) -> str | None:
        if self._process.poll() is not None:
            raise RuntimeError(f"weir serve did not start:\n{self.printed()}")
        found = re.search(r"listening on (http://\S+)\n", self.printed())
        return found[1] if found else None
