"""Does in the emulator what `sam deploy` does in an account."""

import functools
import io
import json
import subprocess
import tempfile
import uuid
import zipfile
from pathlib import Path

from rig import aws, settings, template
from rig.stack import Stack

_ARTIFACTS = "weir-artifacts"


def deploy(**parameters: object) -> Stack:
    name = f"weir-{uuid.uuid4().hex[:8]}"
    aws.client("s3").create_bucket(Bucket=_ARTIFACTS)
    aws.client("cloudformation").create_stack(
        StackName=name,
        TemplateBody=json.dumps(template.transformed(_upload)),
        Parameters=[
            {"ParameterKey": key, "ParameterValue": str(value)} for key, value in parameters.items()
        ],
        Capabilities=["CAPABILITY_IAM"],
    )
    return Stack(name)


@functools.cache
def _upload(path: Path) -> str:
    body = path.read_bytes() if path == template.MACHINE else _zip(settings.function(path.name))
    aws.client("s3").put_object(Bucket=_ARTIFACTS, Key=path.name, Body=body)
    return f"s3://{_ARTIFACTS}/{path.name}"


def _zip(binary: Path) -> bytes:
    zipped = io.BytesIO()
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(zipped, "w") as archive:
        # Most of a debug build is symbols, and moto keeps several copies of the archive.
        stripped = Path(folder, "bootstrap")
        subprocess.run(["strip", "-o", stripped, binary], check=True)
        archive.write(stripped, stripped.name)
    return zipped.getvalue()
