"""Waits for what happens in another process."""

import time
from collections.abc import Callable
from typing import TypeVar

from rig import settings

T = TypeVar("T")


def until(look: Callable[[], T | None], what: str) -> T:
    """Gives the first thing that `look` finds."""
    began = time.monotonic()
    while not (found := look()):
        waited = time.monotonic() - began
        if waited > settings.PATIENCE_SECONDS:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(min(0.02 + waited / 4, 1))
    return found
