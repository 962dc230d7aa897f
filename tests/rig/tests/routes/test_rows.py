"""What is kept of a run's rows: its log, its rejects, datasets and watermarks."""

import pytest

from .samples import dataset, fetching, numbers

ROWS = [{"n": n, "who": f"person-{n}"} for n in range(1, 8)]


def picky(least):
    steps = [{"filter": "n != 1"}, {"require": f"n >= {least}"}]
    return numbers(source={"rows": ROWS}, steps=steps, error_limit="unlimited")


@pytest.fixture(scope="module")
def owner(host):
    return host.in_new_space()


@pytest.fixture(scope="module")
def run(owner):
    """The address of one that has filtered a row, rejected three and written three."""
    return f"/v1/runs/{owner.run(owner.store(picky(5)))['run']}"


def test_the_log_has_each_step_with_its_counts_and_first_rows(owner, run):
    log = owner.get(f"{run}/log")

    assert log["report"] == owner.get(run)
    flows = [(step["in"], step["out"], step["rejected"]) for step in log["steps"]]
    assert flows == [(7, 6, 0), (6, 3, 3)]
    assert "person-5" in log["steps"][1]["sample_out"][0]


def test_rejects_are_listed_in_order(owner, run):
    pages = owner.pages(f"{run}/rejects", limit=2)

    assert [[it["row"] for it in page] for page in pages] == [ROWS[1:3], ROWS[3:4]]
    assert (pages[0][0]["position"], "n >= 5" in pages[0][0]["reason"]) == (2, True)


def test_a_dataset_is_described_and_its_records_are_listed(owner, run):
    found = owner.get("/v1/datasets/numbers")

    assert (found["records"], found["key"]) == (3, ["n"])
    assert [column["name"] for column in found["columns"]] == ["n", "who"]
    assert owner.items("/v1/datasets") == [found]
    assert owner.pages("/v1/datasets/numbers/records", limit=2) == [ROWS[4:6], ROWS[6:]]


@pytest.mark.parametrize("role", ["read", "run"])
def test_only_admins_see_rows(owner, run, role):
    caller = owner.with_role(role)

    for path in (run, f"{run}/log", "/v1/runs", "/v1/datasets/numbers"):
        assert "person-" not in str(caller.get(path))
    assert [step["out"] for step in caller.get(f"{run}/log")["steps"]] == [6, 3]
    caller.get(f"{run}/rejects", 403)
    caller.get("/v1/datasets/numbers/records", 403)


def test_a_cursor_from_nowhere_is_refused_or_ends_the_list(owner, run):
    for path in (f"{run}/rejects", "/v1/datasets/numbers/records"):
        owner.get(path, 400, after="nowhere")
    assert owner.get(f"{run}/rejects", after=f"{2**64 - 1}.{2**64 - 1}")["items"] == []
    assert owner.get("/v1/datasets/numbers/records", after="ff" * 40)["items"] == []


def test_a_replay_sends_the_rejected_rows_once_through_the_latest_version(admin):
    address = admin.store(picky(5))
    first = admin.run(address)
    admin.put(address, picky(0))

    replay = admin.post(f"/v1/runs/{first['run']}/replay")
    again = admin.ended(admin.post(f"/v1/runs/{first['run']}/replay", None, 202, wait="false"))

    assert (replay["replay_of"], replay["version"], replay["read"]) == (first["run"], 2, 3)
    assert (again["status"], again["read"]) == ("succeeded", 0)
    assert admin.items("/v1/datasets/numbers/records") == ROWS[1:]


def test_the_key_of_a_start_does_not_stand_for_its_replay(admin):
    address, key = admin.store(picky(5)), {"Idempotency-Key": "monday"}
    first = admin.post(f"{address}/runs", headers=key, wait="true")

    replays = [admin.post(f"/v1/runs/{first['run']}/replay", headers=key) for _ in range(2)]

    assert replays[0].get("replay_of") == first["run"]
    assert replays[0] == replays[1]


def test_datasets_are_listed_and_deleted_and_only_runs_write_them(admin):
    admin.run(admin.store(numbers(sinks=[dataset(name) for name in ("b", "客户", "a")])))

    assert admin.names("/v1/datasets", limit=1) == ["a", "b", "客户"]
    assert admin.delete("/v1/datasets/%E5%AE%A2%E6%88%B7") == {"name": "客户"}
    assert admin.names("/v1/datasets") == ["a", "b"]
    admin.put("/v1/datasets/a", {"value": []}, 405)
    for missing in ("%E5%AE%A2%E6%88%B7", "a%2Fb", "x" * 2000):
        admin.get(f"/v1/datasets/{missing}", 404)
        admin.get(f"/v1/datasets/{missing}/records", 404)
        admin.delete(f"/v1/datasets/{missing}", 404)


def test_watermarks_are_listed_set_and_reset(admin, peer):
    pipeline = fetching(peer)
    pipeline["source"] |= {"incremental": {"field": "n", "per": "params.region"}}
    address = admin.store(pipeline)
    marks = f"{address}/watermarks"

    def values():
        return {it["per"][0]: it["value"] for it in admin.items(marks, limit=1)}

    assert values() == {}
    admin.put(marks, {"value": "2", "per": ["south"]})
    assert admin.run(address, region="south")["sinks"][0]["written"] == 1
    assert admin.put(marks, {"value": "7", "per": ["east"]})["name"] == "fetching"
    assert admin.put(marks, {"keep": True})["had_watermark"]
    for wrong in ({}, {"value": "1", "keep": True}, {"per": ["east"]}, {"valeu": "1"}):
        admin.put(marks, wrong, 422)
    admin.get(marks, 400, after="nowhere")
    assert values() == {"south": "2", "east": "7"}

    assert [admin.delete(marks)["had_watermark"] for _ in range(2)] == [True, False]
    assert values() == {}


def test_a_watermark_may_be_given_as_a_number(admin):
    marks = f"{admin.store(numbers())}/watermarks"

    admin.put(marks, b'{"value": 9007199254740993, "per": [7]}')

    assert [(it["per"], it["value"]) for it in admin.items(marks)] == [(["7"], "9007199254740993")]
