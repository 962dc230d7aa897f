import json
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest

from .samples import SCRIPTS, fetching, numbers, with_files

YAML = """\
# Kept as it is written.
name: numbers
source:
  rows: [{n: 1}]
sinks:
  - dataset: {name: numbers, key: n}
"""

ODD_NAMES = ["two words", "a/b", "a#b", "100%", "%41", "a+b?c=d&e", "客户 同步", "...", "x" * 200]


def test_a_pipeline_is_found_by_its_name_and_by_its_number(admin):
    saved = admin.post("/v1/pipelines", YAML, 201)

    assert saved == {"id": saved["id"], "name": "numbers", "version": 1}
    found = admin.get("/v1/pipelines/numbers")
    assert found == admin.get(f"/v1/pipelines/{saved['id']}")
    assert (found["definition"], found["enabled"], found["batch_id"]) == (YAML, True, None)
    assert admin.names("/v1/pipelines") == ["numbers"]


def test_numbers_count_across_spaces_and_are_not_used_again(admin):
    other = admin.in_new_space()
    first = admin.post("/v1/pipelines", YAML, 201)["id"]
    second = other.post("/v1/pipelines", YAML, 201)["id"]
    other.delete("/v1/pipelines/numbers")

    assert [second, other.post("/v1/pipelines", YAML, 201)["id"]] == [first + 1, first + 2]


def test_of_several_that_want_one_name_one_gets_it(admin):
    with ThreadPoolExecutor() as pool:
        replies = list(pool.map(lambda _: admin.send("POST", "/v1/pipelines", YAML), range(4)))

    assert sorted(reply.status for reply in replies) == [201, 409, 409, 409]
    assert admin.get("/v1/pipelines/numbers")["version"] == 1


def test_every_put_is_a_version_and_the_old_ones_stay(admin):
    address, changed = admin.store(YAML), YAML.replace("n: 1", "n: 2")

    assert admin.put(address, YAML)["version"] == 2
    assert admin.put(address, {"definition": changed})["version"] == 3

    texts = [admin.get(f"{address}/versions/{number}")["definition"] for number in (1, 2, 3)]
    assert texts == [YAML, YAML, changed]
    assert admin.get(address)["version"] == 3
    for missing in ("0", "4", "-1", "latest", "9" * 30):
        admin.get(f"{address}/versions/{missing}", 404)


def test_updates_at_once_each_get_a_version(admin):
    address, texts = admin.store(YAML), [f"{YAML}# {number}\n" for number in range(4)]

    with ThreadPoolExecutor() as pool:
        versions = list(pool.map(lambda text: admin.put(address, text)["version"], texts))

    assert sorted(versions) == [2, 3, 4, 5]
    assert [admin.get(f"{address}/versions/{it}")["definition"] for it in versions] == texts


def test_an_update_that_is_refused_changes_nothing(admin):
    address = admin.store(YAML)

    assert "renamed" in admin.put(address, numbers("other"), 422)["detail"]
    admin.put(address, numbers(steps=[{"filter": "n >"}]), 422)
    admin.put("/v1/pipelines/other", numbers("other"), 404)

    assert [(it["name"], it["version"]) for it in admin.items("/v1/pipelines")] == [("numbers", 1)]


def test_every_mistake_is_given_with_its_place(admin):
    wrong = YAML + "steps:\n  - filter: nope(n)\nchunk_sise: 5\ntriggers:\n  - schedule: often\n"

    problem = admin.post("/v1/pipelines", wrong, 422)

    assert sorted(mistake["line"] for mistake in problem["mistakes"]) == [8, 9, 11]
    assert "chunk_size" in problem["detail"]
    assert admin.names("/v1/pipelines") == []


def test_a_name_comes_from_the_file_or_the_address_if_the_text_has_none(admin):
    nameless = YAML.replace("name: numbers\n", "")

    assert "`name`" in admin.post("/v1/pipelines", nameless, 422)["detail"]
    admin.post("/v1/pipelines", {"definition": nameless, "file": "daily.yaml"}, 201)
    assert admin.put("/v1/pipelines/daily", nameless)["name"] == "daily"


def test_a_pipeline_runs_the_scripts_that_came_with_it(admin):
    pipeline = numbers(source={"script": "main.ts"})
    only_main = {"main.ts": SCRIPTS["main.ts"]}

    lacking = admin.post("/v1/pipelines", with_files(pipeline, only_main), 422)
    address = admin.store(with_files(pipeline, SCRIPTS))
    admin.run(address)

    assert "factor" in lacking["detail"]
    assert admin.get(address)["files"] == sorted(SCRIPTS)
    assert admin.items("/v1/datasets/numbers/records") == [{"n": 42}]


def test_a_disabled_pipeline_does_not_start_and_an_update_leaves_it_so(admin):
    address = admin.store(YAML)

    assert [admin.post(f"{address}/disable")["enabled"] for _ in range(2)] == [False, False]
    admin.put(address, YAML)
    assert "disabled" in admin.post(f"{address}/runs", None, 409)["detail"]
    admin.post(f"{address}/events", {}, 409)
    assert admin.items("/v1/runs") == []

    assert admin.post(f"{address}/enable")["enabled"]
    assert admin.run(address)["version"] == 2


def test_deleting_lets_a_run_go_on_and_drops_what_waits(admin, peer):
    peer.hold()
    address = admin.store(fetching(peer))
    running = admin.start(address)
    peer.wait_until_asked()
    waiting = admin.start(address, region="south")

    assert admin.delete(address)["name"] == "fetching"
    peer.release()

    assert [admin.ended(it)["status"] for it in (running, waiting)] == ["succeeded", "stopped"]
    for gone in (address, "/v1/pipelines/fetching", f"{address}/versions/1", f"{address}/inbox"):
        admin.get(gone, 404)
    admin.delete(address, 404)
    admin.post(f"/v1/runs/{running['run']}/replay", None, 409)
    assert len(admin.items("/v1/runs", pipeline="fetching")) == 2
    assert admin.post("/v1/pipelines", fetching(peer), 201)["version"] == 1


def test_any_name_can_stand_in_an_address(admin):
    for name in ODD_NAMES:
        number = admin.post("/v1/pipelines", numbers(name), 201)["id"]
        found = admin.get(f"/v1/pipelines/{quote(name, safe='')}")
        assert (found["id"], found["name"]) == (number, name)

    assert admin.names("/v1/pipelines", limit=2) == sorted(ODD_NAMES)


def test_a_run_goes_by_an_odd_name_and_not_by_one_that_starts_alike(admin):
    name = "客户 a/b#100%"
    admin.store(numbers(name))
    admin.store(numbers("客户 a/b"))

    report = admin.run(f"/v1/pipelines/{quote(name, safe='')}")

    assert report["pipeline"] == name
    assert admin.items("/v1/runs", pipeline=name) == [report]
    assert admin.items("/v1/runs", pipeline="客户 a/b") == []


def test_a_name_of_digits_comes_before_a_number(admin):
    first = admin.post("/v1/pipelines", YAML, 201)["id"]
    second = admin.post("/v1/pipelines", numbers(str(first)), 201)["id"]

    assert admin.get(f"/v1/pipelines/{first}")["id"] == second
    assert admin.get("/v1/pipelines/numbers")["id"] == first


def test_a_number_has_one_spelling(admin):
    number = admin.post("/v1/pipelines", YAML, 201)["id"]

    for name in (f"0{number}", f"%2B{number}"):
        admin.delete(f"/v1/pipelines/{name}", 404)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_may_be_saved_as_windows_does(admin, encoding):
    text = YAML.replace("numbers\n", "Zoë\n").replace("\n", "\r\n")
    wrapped = json.dumps({"definition": text}, ensure_ascii=False)

    address = admin.store(text.encode(encoding))

    assert admin.put(address, wrapped.encode(encoding))["name"] == "Zoë"
    assert admin.get(f"{address}/versions/1")["definition"] == text


def test_with_check_it_is_stored_only_if_it_fits_its_database(admin, database):
    admin.put("/v1/connections/warehouse", {"value": database.url})
    table = {"connection": "warehouse", "table": "numbers", "mode": "update", "key": "n"}
    pipeline = numbers(steps=[{"map": {"m": "n"}}], sinks=[{"sql": table}])

    assert "numbers" in admin.post("/v1/pipelines", pipeline, 422, check="true")["detail"]
    database.execute("CREATE TABLE numbers (n bigint PRIMARY KEY, m bigint)")
    assert admin.post("/v1/pipelines", pipeline, 201, check="true")["version"] == 1
