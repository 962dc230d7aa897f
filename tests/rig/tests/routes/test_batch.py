"""The batch endpoint."""

import random
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from rig.caller import SECRET
from rig.waiting import until

from .samples import RUN, dataset, fetching, numbers

LOGIN = {"username": "crm", "password": f"{SECRET} 密码"}


def publish(admin, pipeline, **urule):
    """Gives the batch's address."""
    address = admin.store(pipeline | {"urule": urule})
    return f"/urule/batch/{admin.get(address)['batch_id']}"


def result(caller, batch, started, **rest):
    def look():
        latest = caller.get(f"{batch}/runs/{started['run']}", **rest)
        return latest if latest["status"] != "started" else None

    return until(look, "the batch to end")


@pytest.fixture
def free_id():
    return random.randrange(10**6, 2**63)


def test_a_batch_is_off_unless_the_pipeline_has_one(admin):
    address = admin.store(numbers())
    batch = f"/urule/batch/{address.rpartition('/')[2]}"
    admin.get(batch, 404)
    admin.post(batch, {}, 404)

    admin.put(address, numbers(urule={}))
    assert admin.get(batch)["authentication"]
    admin.put(address, numbers())

    for missing in (batch, "/urule/batch/0", "/urule/batch/numbers", f"/urule/batch/{10**30}"):
        admin.get(missing, 404)


def test_an_id_is_one_pipelines_on_the_whole_server(admin, free_id):
    other, pipeline = admin.in_new_space(), numbers(urule={"id": free_id})
    address = admin.store(pipeline)

    assert admin.space not in other.post("/v1/pipelines", pipeline, 409)["detail"]
    assert other.names("/v1/pipelines") == []
    admin.put(address, pipeline)
    admin.delete(address)
    admin.get(f"/urule/batch/{free_id}", 404)
    assert publish(other, numbers(), id=free_id) == f"/urule/batch/{free_id}"


def test_the_descriptor_has_urules_types(admin, anyone):
    types = {
        "Text": "String",
        "Int": "Long",
        "Float": "Double",
        "Numeric(12,2)": "BigDecimal",
        "Bool": "Boolean",
        "Date": "Date",
        "Timestamp": "DateTime",
    }
    params = {f"p{at}": {"type": ty, "label": f"第 {at}"} for at, ty in enumerate(types)}
    batch = publish(admin, numbers(params=params | {"plain": {}}), public=True)

    described = anyone.get(batch)

    assert described["input"] == [
        *(
            {"name": f"p{at}", "label": f"第 {at}", "dataType": it}
            for at, it in enumerate(types.values())
        ),
        {"name": "plain", "label": "plain", "dataType": "String"},
    ]
    assert (described["url"], described["authentication"]) == (anyone.url + batch, False)
    assert described["output"]["clazz"] == "com.bstek.urule.console.batch.BatchResult"
    fields = {field["name"]: field["dataType"] for field in described["output"]["fields"]}
    assert (fields["readCount"], fields["startTime"]) == ("Integer", "DateTime")


def test_a_sync_call_gives_the_counts_of_each_sink_and_tells_the_callback(admin, database, peer):
    admin.put("/v1/connections/warehouse", {"value": database.url})
    table = {
        "name": "accepted",
        "sql": {"connection": "warehouse", "table": "big"},
        "when": "n > 2",
    }
    pipeline = numbers(
        timezone="Asia/Shanghai",
        params={"least": {"type": "Int"}},
        steps=[{"filter": "n >= params.least"}],
        sinks=[table, dataset("numbers")],
        callback=peer.url,
    )
    batch = publish(admin, pipeline, sync=True)

    answer = admin.post(batch, {"least": 2})

    report = admin.get(f"/v1/runs/{answer['run']}")

    def local(field):
        return (
            f"{datetime.fromisoformat(report[field]).astimezone(ZoneInfo('Asia/Shanghai')):%F %T}"
        )

    def item(*values):
        fields = ("name", "readCount", "filterCount", "writeCount", "tableName", "updateMode")
        return dict(zip(fields, values, strict=True))

    assert answer == {
        "batchId": int(batch.rpartition("/")[2]),
        "batchName": "numbers",
        "startTime": local("started_at"),
        "endTime": local("ended_at"),
        "ip": "127.0.0.1",
        "readCount": 3,
        "filterCount": 2,
        "status": "completed",
        "msg": "",
        "run": report["run"],
        "itemResults": [
            item("accepted", 2, 1, 1, "big", "insert"),
            item("numbers", 2, 0, 2, "numbers", "upsert"),
        ],
    }
    assert admin.get(f"{batch}/runs/{answer['run']}") == answer
    assert until(lambda: peer.posted, "the callback") == [answer]
    assert database.execute("SELECT n FROM big") == [(3,)]


def test_another_call_is_answered_at_once_and_can_be_followed(admin, anyone, peer):
    peer.hold()
    batch, key = publish(admin, fetching(peer), public=True), {"Idempotency-Key": "monday"}

    started = anyone.post(batch, headers=key)
    peer.wait_until_asked()
    anyone.post(batch, {}, 409)
    waiting = anyone.post(batch, {"region": "south"})
    admin.post(f"/v1/runs/{waiting['run']}/stop")
    assert anyone.get(f"{batch}/runs/{started['run']}")["status"] == "started"
    peer.release()

    assert (started["status"], started["endTime"]) == ("started", None)
    assert datetime.strptime(started["startTime"], "%Y-%m-%d %H:%M:%S")
    assert [result(anyone, batch, it)["status"] for it in (started, waiting)] == [
        "completed",
        "stopped",
    ]
    assert anyone.post(batch, headers=key)["run"] == started["run"]


def test_a_batch_that_fails_says_why(admin):
    batch = publish(admin, numbers(steps=[{"require": "n < 2"}]), sync=True)

    answer = admin.post(batch, {})

    assert (answer["status"], "n < 2" in answer["msg"]) == ("failed", True)


def test_a_wrong_call_is_refused_without_the_pipelines_text(admin, anyone):
    pipeline = numbers(params={"least": {"type": "Int"}})
    batch = publish(admin, pipeline, public=True)

    for wrong in ({}, {"least": "few"}, {"least": 1, "most": 2}, [1]):
        problem = anyone.post(batch, wrong, 422)
        assert ("mistakes" in problem, '"type"' in problem["detail"]) == (False, False)
    anyone.post(batch, b"{", 400)
    admin.post("/v1/pipelines/numbers/disable")
    anyone.post(batch, {"least": 1}, 409)
    assert admin.items("/v1/runs") == []


def test_with_a_username_only_its_headers_will_do(admin, anyone):
    batch = publish(admin, numbers(), username="crm", password="${secrets.batch}")
    anyone.get(batch, 401, headers=LOGIN | {"password": ""})
    anyone.get(batch, 401, headers=LOGIN)
    admin.put("/v1/secrets/batch", {"value": LOGIN["password"]})

    started = anyone.post(batch, {}, headers=LOGIN)

    assert result(anyone, batch, started, headers=LOGIN)["status"] == "completed"
    assert anyone.get(batch, headers=LOGIN)["authentication"]
    for wrong in (
        {},
        {"username": "crm"},
        LOGIN | {"username": "CRM"},
        LOGIN | {"password": SECRET},
    ):
        admin.get(batch, 401, headers=wrong)
        admin.post(batch, {}, 401, headers=wrong)
        admin.get(f"{batch}/runs/{started['run']}", 401, headers=wrong)
    anyone.get("/v1/runs", 401, headers=LOGIN)


def test_without_a_username_it_takes_a_token_of_its_space(admin, anyone):
    batch, reader = publish(admin, numbers()), admin.with_role("read")
    stranger = admin.in_new_space().with_role("admin")

    for caller, status in [(anyone, 401), (stranger, 404)]:
        caller.get(batch, status)
        caller.post(batch, {}, status)
    reader.post(batch, {}, 403)

    started = admin.with_role("run").post(batch, {})
    assert result(reader, batch, started)["status"] == "completed"


def test_a_batch_shows_only_the_runs_that_it_started(admin, anyone, free_id):
    private = admin.post(publish(admin, numbers(), sync=True), {})["run"]
    direct = admin.run("/v1/pipelines/numbers")["run"]
    other = publish(admin, numbers("other"), public=True)
    admin.put("/v1/pipelines/numbers", numbers(urule={"id": free_id, "public": True}))

    for batch in (other, f"/urule/batch/{free_id}"):
        for run in (private, direct, RUN, "nope"):
            anyone.get(f"{batch}/runs/{run}", 404)
