"""Deploys weir's real template and binaries into an AWS emulator, and tests them there."""

from pathlib import Path
from typing import Any

REPOSITORY = Path(__file__).resolve().parents[2]

Json = dict[str, Any]
