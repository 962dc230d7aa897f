"""The admin token, secrets in Secrets Manager, and what a stored pipeline is given."""

from urllib.parse import quote

import pytest

from rig.caller import Caller
from rig.notes import notes, noting
from rig.stack import FUNCTIONS


def noting_template(template):
    return noting() | {"source": {"rows": [{"note": template}]}, "steps": []}


def test_the_api_is_closed_but_to_the_stacks_token(api_url, admin_token, logs):
    for token, status in [(admin_token, 200), (admin_token[:-1], 401), ("", 401)]:
        Caller.at(api_url, token).get("/v1/pipelines", status)


def test_a_token_in_a_webhooks_address_is_not_logged(stack, api, admin_token, logs):
    api.submit(noting())

    api.bearing(None).post("/v1/pipelines/notes/events", {}, 202, token=admin_token)
    stack.settle()

    assert admin_token not in str([logs.of(function) for function in FUNCTIONS])


@pytest.mark.parametrize("name", ["key", "密钥"])
def test_a_run_reads_a_secret_as_it_was_last_set(api, database, name):
    address = f"/v1/secrets/{quote(name)}"

    def run():
        return api.send("POST", "/v1/pipelines/notes/runs", {}, wait="true").status

    api.put(address, {"value": "first"})
    api.submit(noting_template(f"<${{secrets.{name}}}>"))
    api.put(address, {"value": ""})
    assert (api.names("/v1/secrets"), run()) == ([name], 200)

    api.delete(address)
    assert (api.names("/v1/secrets"), run()) == ([], 422)
    api.delete(address, 404)

    api.put(address, {"value": "again"})
    assert (api.names("/v1/secrets"), run()) == ([name], 200)
    assert notes(database) == ["<>", "<again>"]


def test_a_space_lists_no_secret_of_a_space_within_it(stack, api):
    inner = api.in_space(f"{api.space}/secrets")
    inner.put("/v1/secrets/inner", {"value": "1"})
    api.put("/v1/secrets/outer", {"value": "2"})
    stack.put_secret(f"{api.space}/secrets/by_hand", "3")

    assert api.names("/v1/secrets") == ["by_hand", "outer"]
    assert inner.names("/v1/secrets") == ["inner"]
    assert api.names("/v1/connections") == ["warehouse"]


def test_a_stored_pipeline_reads_only_the_variables_that_it_was_given(api, database):
    api.post("/v1/pipelines", noting_template("${env.TZ}"), 422)

    api.submit(noting_template("${env.LANG}"))
    api.post("/v1/pipelines/notes/runs", {}, wait="true")
    assert notes(database) == ["en_US.UTF-8"]
