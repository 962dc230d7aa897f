"""Pipelines that both hosts can run. Keywords replace their settings."""

import base64
import json

RUN = "01JRG6Y1T8J4Q0W9X3M5N7B2CD"

SCRIPTS = {
    "main.ts": """
import { factor } from "./lib/factor";
export function onProcessFields() { return [{ name: "n", dataType: FieldDataType.I }]; }
export function onProcessData(context: IDataFlowScriptNodeContext) { return [[factor * 2]]; }
""",
    "lib/factor.ts": "export const factor: number = 21;",
}


def numbers(name="numbers", **settings):
    source = {"rows": [{"n": 1}, {"n": 2}, {"n": 3}]}
    return {"name": name, "source": source, "sinks": [dataset("numbers")]} | settings


def fetching(peer, name="fetching", **settings):
    """It tells the peer its parameter."""
    source = {"http": {"url": peer.url, "query": {"region": "${params.region}"}}}
    return numbers(name, source=source, params={"region": {"default": "north"}}) | settings


def forwarding(peer, name="hook", **settings):
    """It posts the peer the rows of an event."""
    source = {"event": {"records": "rows"}}
    return {"name": name, "source": source, "sinks": [{"http": {"url": peer.url}}]} | settings


def dataset(name):
    return {"dataset": {"name": name, "key": "n"}}


def with_files(pipeline, files):
    encoded = {name: base64.b64encode(text.encode()).decode() for name, text in files.items()}
    return {"definition": json.dumps(pipeline), "files": encoded}
