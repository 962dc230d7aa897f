"""The OpenAPI document, and requests that schemathesis makes up from it."""

import json
import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from openapi_spec_validator import validate

from rig.caller import Caller, exchange
from rig.server import Server

from .samples import dataset, numbers

HERE = Path(__file__).parent
TOKEN = "the-admin-token"


def references(node):
    if isinstance(node, dict):
        yield from [node["$ref"]] if "$ref" in node else []
        node = list(node.values())
    for child in node if isinstance(node, list) else []:
        yield from references(child)


def test_the_document_is_valid_and_has_the_schemas_that_it_names(host):
    document = exchange(f"{host.url}/openapi.json", "GET", None, {}).json()

    validate(document)

    schemas = {f"#/components/schemas/{name}" for name in document["components"]["schemas"]}
    assert {"#/components/schemas/Report"} < set(references(document)) <= schemas


def furnish(admin):
    """Gives the values that lead to what it has stored. None of that reads a URL or a file."""
    picky = numbers(
        "picky",
        params={"least": {"type": "Int", "default": 2}},
        steps=[{"require": "n >= params.least"}, {"summary": {"total": {"sum": "n"}}}],
        error_limit="unlimited",
        urule={"id": 1, "sync": True},
    )
    picky["source"] |= {"incremental": {"field": "n", "per": "params.least"}}
    hook = numbers("hook", source={"event": {"records": "rows"}}, sinks=[dataset("spare")])
    for pipeline in (picky, hook, numbers("spare", sinks=[dataset("spare")])):
        admin.store(pipeline)
    for shelf in ("vars", "secrets", "connections"):
        for name in ("numbers", "spare"):
            admin.put(f"/v1/{shelf}/{name}", {"value": "sqlite:spare.db"})
    runs = [admin.post("/urule/batch/1")["run"], admin.run("/v1/pipelines/spare")["run"]]
    entries = [admin.post("/v1/pipelines/hook/events", {}, 202)["name"] for _ in range(2)]
    token = admin.post("/v1/tokens", {"role": "read"})["name"]
    return {"runs": runs, "entries": entries, "tokens": [token]}


def test_made_up_requests_get_no_500_and_no_reply_that_the_document_denies(tmp_path):
    with closing(Server(tmp_path, WEIR_ADMIN_TOKEN=TOKEN)) as server:
        admin = Caller.at(server.url, TOKEN)
        for name, values in furnish(admin).items():
            (tmp_path / name).write_text("".join(f"{json.dumps(value)}\n" for value in values))
        (tmp_path / "schemathesis.toml").write_text((HERE / "schemathesis.toml").read_text())
        command = [Path(sys.executable).with_name("schemathesis"), "run"]
        command += [f"{server.url}/openapi.json", "--header", f"Authorization: Bearer {TOKEN}"]
        command += os.environ.get("WEIR_TEST_SCHEMATHESIS", "").split()
        hooks = {"SCHEMATHESIS_HOOKS": str(HERE / "schemathesis_hooks.py")}

        status = subprocess.run(command, cwd=tmp_path, env=os.environ | hooks).returncode

        assert status == 0
        assert len(admin.items("/v1/runs", pipeline="picky")) > 2
        assert "panicked" not in server.printed()
