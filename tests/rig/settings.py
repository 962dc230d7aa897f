"""What the rig reads from the environment."""

import os
from pathlib import Path

from rig import REPOSITORY

# Only a hang reaches this. No test measures time.
PATIENCE_SECONDS = 300


def required(name: str) -> str:
    if value := os.environ.get(name):
        return value
    raise RuntimeError(f"{name} is not set. Start the servers with: tests/run pytest tests/rig")


def cli() -> Path:
    return _built(Path(os.environ.get("WEIR_TEST_CLI", _debug_folder() / "weir")))


def function(name: str) -> Path:
    """WEIR_TEST_FUNCTIONS may name a folder of cargo's, or of cargo-lambda's."""
    path = Path(os.environ.get("WEIR_TEST_FUNCTIONS", _debug_folder())) / name
    return _built(path / "bootstrap" if path.is_dir() else path)


def _debug_folder() -> Path:
    return REPOSITORY / os.environ.get("CARGO_TARGET_DIR", "target") / "debug"


def _built(binary: Path) -> Path:
    if not binary.is_file():
        raise RuntimeError(f"{binary} is missing. Build it with: cargo build --workspace")
    return binary.resolve()
