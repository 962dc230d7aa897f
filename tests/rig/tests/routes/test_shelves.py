"""Variables, secrets and connections. The caller fails any reply that has SECRET in it."""

import json
from urllib.parse import quote

import pytest

from rig.caller import SECRET

from .samples import fetching, numbers

URL = f"postgresql://etl:{SECRET}@127.0.0.1/warehouse"

shelves = pytest.mark.parametrize(
    ("shelf", "value", "shown"),
    [
        ("/v1/vars", "north", "north"),
        ("/v1/secrets", SECRET, None),
        ("/v1/connections", URL, URL.replace(SECRET, "***")),
    ],
    ids=["vars", "secrets", "connections"],
)


@shelves
def test_a_value_is_put_listed_and_deleted(admin, shelf, value, shown):
    names = ["7", "B", "b", "c-d_e", "x" * 200, "客户"]
    for name in reversed(names):
        put = admin.put(f"{shelf}/{quote(name)}", {"value": value})
        assert (put["name"], put.get("value")) == (name, shown)

    listed = admin.items(shelf, limit=4)
    assert [(it["name"], it.get("value")) for it in listed] == [(name, shown) for name in names]
    assert admin.delete(f"{shelf}/b") == {"name": "b"}
    admin.delete(f"{shelf}/b", 404)
    assert admin.names(shelf) == [name for name in names if name != "b"]
    admin.put(f"{shelf}/b", {"value": value})
    assert admin.names(shelf) == names


@shelves
def test_a_wrong_name_or_value_is_refused_and_not_repeated(admin, shelf, value, shown):
    for name in (f"{SECRET}!", "a b", "a/b", "x" * 201):
        admin.put(f"{shelf}/{quote(name, safe='')}", {"value": value}, 422)
        admin.delete(f"{shelf}/{quote(name, safe='')}", 404)
    for body in ({}, {"value": None}, {"valeu": value}, [value], {"value": value + "x" * 65_536}):
        admin.put(f"{shelf}/name", body, 422)
    admin.put(f"{shelf}/name", json.dumps(value).encode(), 422)
    admin.put(f"{shelf}/name", {value: ""}, 422)
    admin.put(f"{shelf}/name", value.encode(), 400)

    assert admin.items(shelf) == []


def test_a_variable_keeps_what_was_written(admin):
    for written, kept in [
        ("12.50", "12.50"),
        ('""', ""),
        ('{"a": [1.0]}', '{"a":[1.0]}'),
        (r'"Zo\u00eb\n\u0000"', "Zoë\n\0"),
    ]:
        admin.put("/v1/vars/v", f'{{"value": {written}}}'.encode())
        assert admin.get("/v1/vars/v") == {"name": "v", "value": kept}
    admin.get("/v1/vars/other", 404)


def test_no_password_is_shown_wherever_a_url_has_it(admin):
    for url in (
        f"postgresql://etl@127.0.0.1/warehouse?password={SECRET}",
        f"mysql://etl:a%40{SECRET}@127.0.0.1/warehouse",
        f"mongodb://etl:{SECRET}@127.0.0.1/warehouse",
    ):
        assert "***" in admin.put("/v1/connections/c", {"value": url})["value"]
    for wrong in (SECRET, f"oracle://etl:{SECRET}@127.0.0.1/x", f"host=x password={SECRET}"):
        admin.put("/v1/connections/c", {"value": wrong}, 422)
    for shelf in ("secrets", "connections"):
        admin.get(f"/v1/{shelf}/c", 405)


def test_a_run_gets_the_latest_values_and_shows_no_secret(admin, peer):
    peer.rows = [{"n": 1, "echo": f"{SECRET}-2"}, {"n": 2, "echo": f"{SECRET}-2"}]
    http = {"url": peer.url, "query": {"in": "${vars.region}"}, "auth": {"bearer": "${secrets.k}"}}
    pipeline = numbers(source={"http": http}, steps=[{"require": "n > 1"}], error_limit=9, sinks=[])
    admin.put("/v1/vars/region", {"value": "north"})
    admin.put("/v1/secrets/k", {"value": f"{SECRET}-1"})
    admin.post("/v1/preview", pipeline | {"source": {"http": http, "fields": ["n"]}})
    admin.put("/v1/secrets/k", {"value": f"{SECRET}-2"})

    preview = admin.post("/v1/preview", pipeline)
    run = f"/v1/runs/{admin.run(admin.store(pipeline))['run']}"

    asked = peer.asked[-1]
    assert (asked.args["in"], asked.headers["Authorization"]) == ("north", f"Bearer {SECRET}-2")
    assert preview["steps"][-1]["rows"] == [{"n": 2, "echo": "***"}]
    assert admin.items(f"{run}/rejects")[0]["row"] == {"n": 1, "echo": "***"}
    assert "***" in admin.get(f"{run}/log")["steps"][0]["sample_in"][0]


def test_passwords_that_a_pipeline_spells_out_are_not_shown(admin, peer):
    peer.status = 403
    pipeline = fetching(peer, urule={"username": "crm", "password": f"{SECRET}-batch"})
    pipeline["source"]["http"] |= {
        "auth": {"bearer": f"{SECRET}-bearer"},
        "headers": {"X-Api-Key": f"{SECRET}-header"},
    }
    address = admin.store(pipeline)

    assert admin.get(address)["definition"].count("***") == 3
    assert "not with Bearer ***" in admin.post("/v1/preview", pipeline, 422)["detail"]
    assert "not with Bearer ***" in admin.ended(admin.start(address))["error"]


def test_a_database_that_refuses_a_password_does_not_give_it_away(admin, database):
    table = {"connection": database.url.replace("@", f"{SECRET}@"), "table": "numbers"}
    pipeline = numbers(sinks=[{"sql": table}])
    address = admin.store(pipeline)

    assert "postgres:***@" in admin.get(address)["definition"]
    assert "password" in admin.put(address, pipeline, 422, check="true")["detail"]
    assert "password" in admin.ended(admin.start(address))["error"]


def test_a_refused_start_shows_no_password_beside_its_mistake(admin, peer):
    login = f"urule: {{username: crm, password: {SECRET}}}"
    source = f"source: {{http: {{url: '{peer.url}', headers: {{X-Api-Key: {SECRET}}}}}}}"
    address = admin.store(f"{{name: n, {source}, params: {{a: {{type: Int}}}}, {login}}}")

    for caller in (admin, admin.with_role("run")):
        for params in ({}, {"a": "many"}, {"a": 1, "b": 1}):
            problem = caller.post(f"{address}/runs", {"params": params}, 422)
            assert "parameter" in problem["detail"]
