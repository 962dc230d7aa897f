"""The admin token, secrets in Secrets Manager, and what a stored pipeline is given."""

import json

import pytest

from rig.client import Client
from rig.notes import notes, noting
from rig.stack import FUNCTIONS


def noting_template(template):
    return noting() | {"source": {"rows": [{"note": template}]}, "steps": []}


def test_the_api_is_closed_but_to_the_stacks_token(api_url, admin_token, logs):
    for token, status in [(admin_token, 200), (admin_token[:-1], 401), ("", 401)]:
        assert Client(api_url, token).send("GET", "/pipelines")[0] == status


def test_a_token_in_a_webhooks_address_is_not_logged(stack, api, api_url, admin_token, logs):
    api.submit(noting())

    status, _ = Client(api_url, None, api.space).send(
        "POST", "/pipelines/notes/events", {}, token=admin_token
    )
    stack.settle()

    assert status == 202
    assert admin_token not in str([logs.of(function) for function in FUNCTIONS])


@pytest.mark.parametrize("name", ["key", "密钥"])
def test_a_run_reads_a_secret_as_it_was_last_set(api, database, name):
    def run():
        return api.send("POST", "/pipelines/notes/runs", {}, wait="true")[0]

    api.call("PUT", f"/secrets/{name}", {"value": "first"})
    api.submit(noting_template(f"<${{secrets.{name}}}>"))
    api.call("PUT", f"/secrets/{name}", {"value": ""})
    assert (api.names("/secrets"), run()) == ([name], 200)

    api.call("DELETE", f"/secrets/{name}")
    assert (api.names("/secrets"), run()) == ([], 422)
    assert api.send("DELETE", f"/secrets/{name}")[0] == 404

    api.call("PUT", f"/secrets/{name}", {"value": "again"})
    assert (api.names("/secrets"), run()) == ([name], 200)
    assert notes(database) == ["<>", "<again>"]


def test_a_space_lists_no_secret_of_a_space_within_it(stack, api, api_url, admin_token):
    inner = Client(api_url, admin_token, f"{api.space}/secrets")
    inner.call("PUT", "/secrets/inner", {"value": "1"})
    api.call("PUT", "/secrets/outer", {"value": "2"})
    stack.put_secret(f"{api.space}/secrets/by_hand", "3")

    assert api.names("/secrets") == ["by_hand", "outer"]
    assert inner.names("/secrets") == ["inner"]
    assert api.names("/connections") == ["warehouse"]


def test_a_stored_pipeline_reads_only_the_variables_that_it_was_given(api, database):
    forbidden = {"definition": json.dumps(noting_template("${env.TZ}"))}
    assert api.send("POST", "/pipelines", forbidden)[0] == 422

    api.submit(noting_template("${env.LANG}"))
    api.call("POST", "/pipelines/notes/runs", {}, wait="true")
    assert notes(database) == ["en_US.UTF-8"]
