"""Runs that set off others."""

from rig.waiting import until

from .samples import dataset, fetching, numbers


def follower(name, trigger, **settings):
    return numbers(name, sinks=[dataset(name)], triggers=[trigger]) | settings


def runs_of(admin, name):
    return admin.items("/v1/runs", pipeline=name)


def test_a_run_sets_off_those_that_follow_it_or_its_dataset(admin):
    other = admin.in_new_space()
    other.store(follower("stranger", {"after": "numbers"}))
    admin.post(f"{admin.store(follower('disabled', {'after': 'numbers'}))}/disable")
    tagged = {"params": {"tag": {}}, "steps": [{"map": {"tag": "params.tag"}}]}
    admin.store(follower("later", {"after": "numbers", "params": {"tag": "x"}}, **tagged))
    admin.store(follower("copy", {"dataset": "numbers"}, source={"dataset": "numbers"}))

    admin.run(admin.store(numbers()))

    for name, trigger in [("later", "after"), ("copy", "dataset")]:
        [started] = until(lambda name=name: runs_of(admin, name), f"a run of {name}")
        report = admin.ended(started)
        assert (report["status"], report["trigger"], report["read"]) == ("succeeded", trigger, 3)
    assert admin.items("/v1/datasets/later/records")[0] == {"n": 1, "tag": "x"}
    assert admin.get("/v1/pipelines/copy")["triggers"] == ["dataset numbers"]
    assert runs_of(admin, "disabled") == other.items("/v1/runs") == []


def test_triggers_that_wait_merge_into_one(admin, peer):
    peer.hold()
    slow = admin.store(fetching(peer, sinks=[], triggers=[{"after": "numbers"}]))
    leader = admin.store(numbers())

    admin.run(leader)
    peer.wait_until_asked()
    for _ in range(2):
        admin.run(leader)
        admin.drain(leader)
    assert [it["standing"] for it in admin.items(f"{slow}/inbox")] == ["started", "waiting"]
    peer.release()
    admin.drain(slow)

    assert len(runs_of(admin, "fetching")) == 2


def test_a_trigger_that_continues_another_run_also_has_its_own(admin, peer):
    peer.status = 503
    source = {"http": {"url": peer.url, "retry": {"attempts": 1}}}
    later = admin.store(follower("later", {"after": "numbers"}, source=source))
    cut_short = admin.ended(admin.start(later))
    peer.status = 200

    admin.run(admin.store(numbers()))
    until(lambda: len(runs_of(admin, "later")) == 2, "a second run")
    admin.drain(later)

    own, continued = runs_of(admin, "later")
    assert (continued["run"], continued["status"]) == (cut_short["run"], "succeeded")
    assert (own["trigger"], own["status"]) == ("after", "succeeded")


def test_a_circle_of_triggers_ends_after_20_links(admin):
    changing = {"steps": [{"map": {"by": "run.id"}}]}
    admin.store(follower("pong", {"dataset": "ping"}, sinks=[]))

    admin.start(admin.store(follower("ping", {"after": "pong"}, **changing)))

    def failed():
        return [it for it in admin.get("/v1/runs", limit=1)["items"] if it["status"] == "failed"]

    [last] = until(failed, "the chain to end")
    assert "20 links" in last["error"]
    earlier = admin.items("/v1/runs")[:0:-1]
    assert [it["trigger"] for it in earlier] == ["request", *["dataset", "after"] * 10]
    assert {it["status"] for it in earlier} == {"succeeded"}
