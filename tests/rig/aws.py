"""AWS clients that can reach only the emulator."""

import functools
import threading
from typing import Any
from urllib.parse import urlsplit

import boto3
from botocore.config import Config

from rig import settings

REGION = "us-east-1"
ROLE_KEY_PREFIX = "role."

# A call may last as long as a function. A hidden retry would invoke the function twice.
_CONFIG = Config(read_timeout=910, retries={"total_max_attempts": 1}, max_pool_connections=40)
# boto3's clients can be shared between threads, but not made by two at once.
_making = threading.Lock()


def endpoint() -> str:
    url = settings.required("AWS_ENDPOINT_URL")
    if urlsplit(url).hostname != "127.0.0.1":
        raise RuntimeError(f"AWS_ENDPOINT_URL is {url}, not the emulator. Use tests/run.")
    return url


def role_key(role: str) -> str:
    """The access key that the emulator takes for a role, given its name or ARN."""
    return ROLE_KEY_PREFIX + role.rpartition("/")[2]


@functools.cache
def client(service: str, role: str | None = None) -> Any:
    """A client that is held to `role`, or else may do anything."""
    with _making:
        return boto3.client(
            service,
            endpoint_url=endpoint(),
            region_name=REGION,
            aws_access_key_id=role_key(role) if role else "test",
            aws_secret_access_key="test",
            config=_CONFIG,
        )
