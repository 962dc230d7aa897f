"""Webhooks, and the inbox in which they wait."""

import json
from concurrent.futures import ThreadPoolExecutor

from rig.waiting import until

from .samples import fetching, forwarding, numbers


def event(*numbers):
    return {"rows": [{"n": n} for n in numbers]}


def delivered(peer):
    return [row["n"] for row in peer.posted]


def standing(admin, address, wanted):
    def look():
        return [it for it in admin.items(f"{address}/inbox") if it["standing"] == wanted]

    return until(look, f"an entry that is {wanted}")[0]


def test_events_wait_their_turn_and_two_that_are_alike_are_two(admin, peer):
    peer.hold()
    address = admin.store(forwarding(peer))

    names = [admin.post(f"{address}/events", event(n), 202)["name"] for n in (1, 2, 2)]
    peer.wait_until_asked()
    assert admin.names(f"{address}/inbox", limit=2) == names
    peer.release()
    admin.drain(address)

    assert delivered(peer) == [1, 2, 2]
    runs = admin.items("/v1/runs")
    assert [(it["trigger"], it["status"]) for it in runs] == [("webhook", "succeeded")] * 3


def test_an_event_that_is_sent_again_with_its_key_is_dropped(admin, peer):
    address = admin.store(forwarding(peer))
    large = event(1) | {"padding": "x" * 100_000}

    def post(_):
        return admin.post(f"{address}/events", large, 202, headers={"Idempotency-Key": "订单 1"})

    with ThreadPoolExecutor() as pool:
        at_once = list(pool.map(post, range(4)))
    admin.drain(address)

    assert at_once == [post(None)] * 4
    assert (admin.items(f"{address}/inbox"), delivered(peer)) == ([], [1])


def test_only_an_event_may_have_its_token_in_the_address(admin, anyone, peer):
    address = admin.store(forwarding(peer))
    reader, runner = (admin.with_role(role).token for role in ("read", "run"))
    events, senders_own = f"{address}/events", {"Authorization": "Basic c2hvcDpzaG9w"}

    anyone.post(events, event(1), 401, token=runner + "0")
    anyone.post(events, event(2), 403, token=reader)
    anyone.post(f"{address}/runs", None, 401, token=runner)
    anyone.get(address, 401, token=runner)
    anyone.post(events, event(3), 202, token=runner, headers=senders_own)
    admin.drain(address)

    assert delivered(peer) == [3]


def test_an_event_of_4_mb_is_taken_and_a_larger_one_is_not(admin, peer):
    address = admin.store(forwarding(peer))
    largest = json.dumps(event(1)).encode().ljust(4 * 1024 * 1024)

    admin.post(f"{address}/events", largest + b" ", 413)
    admin.post(f"{address}/events", largest, 202)
    admin.drain(address)

    assert delivered(peer) == [1]


def test_an_event_that_no_run_could_read_is_refused(admin, peer):
    address = admin.store(forwarding(peer))

    for body in (b"", b'{"rows": [', b"n=1", b'{"rows": []} x', b'{"n": "\xe9"}', b"[" * 100_000):
        admin.post(f"{address}/events", body, 400)
    admin.post(f"{address}/events", b"[" * 1000 + b"]" * 1000, 400)

    assert admin.items(f"{address}/inbox") == []


def test_any_body_starts_a_pipeline_that_reads_no_event(admin):
    address = admin.store(numbers())

    admin.post(f"{address}/events", b"payload=%7B", 202)
    admin.drain(address)

    assert [(it["trigger"], it["read"]) for it in admin.items("/v1/runs")] == [("webhook", 3)]


def test_an_event_is_kept_until_a_run_of_it_succeeds_and_holds_up_no_other(admin, peer):
    address = admin.store(forwarding(peer, steps=[{"require": "n > 0"}]))

    name = admin.post(f"{address}/events", event(-1), 202)["name"]
    admin.post(f"{address}/events", event(1), 202)
    peer.wait_until_asked()
    kept = standing(admin, address, "retrying")
    assert (kept["name"], "n > 0" in kept["error"], bool(kept["retry_at"])) == (name, True, True)
    assert admin.get(f"/v1/runs/{kept['run']}")["status"] == "failed"

    admin.put(address, forwarding(peer))
    admin.drain(address)
    assert delivered(peer) == [1, -1]


def test_an_event_is_held_if_a_new_version_could_repeat_its_rows(admin, peer):
    address = admin.store(forwarding(peer, chunk_size=1, steps=[{"require": "n > 0"}]))
    body = event(1, -1) | {"again": [{"n": 1}]}
    name = admin.post(f"{address}/events", body, 202)["name"]
    standing(admin, address, "retrying")

    admin.put(address, forwarding(peer, source={"event": {"records": "again"}}))
    assert "could repeat them" in standing(admin, address, "held")["error"]
    assert delivered(peer) == [1]
    admin.post(f"{address}/inbox/{name}/retry")
    admin.drain(address)

    assert delivered(peer) == [1, 1]


def test_an_event_whose_run_was_stopped_is_held_until_somebody_retries_it(admin, peer):
    peer.hold()
    address = admin.store(fetching(peer))
    name = admin.post(f"{address}/events", None, 202)["name"]
    peer.wait_until_asked()
    run = standing(admin, address, "started")["run"]

    admin.post(f"/v1/runs/{run}/stop")
    peer.release()
    assert standing(admin, address, "held")["name"] == name
    assert admin.post(f"{address}/inbox/{name}/retry")["name"] == name
    admin.drain(address)

    assert [it["status"] for it in admin.items("/v1/runs")] == ["succeeded", "stopped"]
    admin.post(f"{address}/inbox/{name}/retry", None, 404)


def test_an_entry_can_be_dropped_unless_its_run_is_under_way(admin, peer):
    peer.hold()
    address = admin.store(forwarding(peer))
    first, second = (admin.post(f"{address}/events", event(n), 202)["name"] for n in (1, 2))
    peer.wait_until_asked()

    admin.delete(f"{address}/inbox/{first}", 409)
    assert admin.delete(f"{address}/inbox/{second}")["standing"] == "waiting"
    admin.delete(f"{address}/inbox/{second}", 404)
    peer.release()
    admin.drain(address)

    assert delivered(peer) == [1]


def test_events_that_were_taken_outlast_disabling(admin, peer):
    peer.hold()
    address = admin.store(forwarding(peer))
    _, second = (admin.post(f"{address}/events", event(n), 202)["name"] for n in (1, 2))
    peer.wait_until_asked()

    admin.post(f"{address}/disable")
    peer.release()
    until(lambda: admin.names(f"{address}/inbox") == [second], "the first event to end")
    assert delivered(peer) == [1]
    admin.post(f"{address}/enable")
    admin.drain(address)

    assert delivered(peer) == [1, 2]
