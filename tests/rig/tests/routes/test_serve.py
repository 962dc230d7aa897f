"""What only `weir serve` does."""

import re
import stat
from contextlib import ExitStack, closing

import pytest

from rig.caller import SECRET, Caller
from rig.server import Server

from .samples import dataset, fetching, forwarding, numbers


@pytest.fixture
def serve(tmp_path):
    """Starts a server, always on the same state, and gives it with its admin."""
    with ExitStack() as servers:

        def serve(*arguments, **environment):
            environment = {"WEIR_ADMIN_TOKEN": f"{SECRET}-admin"} | environment
            server = servers.enter_context(closing(Server(tmp_path, *arguments, **environment)))
            return server, Caller.at(server.url, environment["WEIR_ADMIN_TOKEN"])

        yield serve


def test_without_an_admin_token_it_makes_one_prints_it_once_and_keeps_it(serve):
    first, anyone = serve(WEIR_ADMIN_TOKEN="")
    [token] = re.findall(r"the admin token is (\w{32,})", first.printed())
    anyone.get("/v1/pipelines", 401, headers={"Authorization": "Bearer "})
    assert anyone.bearing(token).post("/v1/pipelines", numbers(), 201)["id"] == 1
    first.close()

    second, anyone = serve(WEIR_ADMIN_TOKEN="")
    assert anyone.bearing(token).names("/v1/pipelines") == ["numbers"]
    assert token not in second.printed()
    assert stat.S_IMODE((second.home / "admin-token").stat().st_mode) == 0o600
    second.close()

    _, admin = serve()
    admin.bearing(token).get("/v1/pipelines", 401)


def test_no_token_is_in_its_log_or_its_state(serve, peer):
    server, admin = serve()
    address, token = admin.store(forwarding(peer)), admin.with_role("run").token

    admin.bearing(None).post(f"{address}/events", {"rows": [{"n": 1}]}, 202, token=token)
    admin.bearing(None).post(f"{address}/events", b"{", 400, token=token)
    admin.bearing(None).post("/v1/nothing", None, 404, token=token)
    admin.drain(address)
    server.close()

    state = b"".join(path.read_bytes() for path in server.home.rglob("*") if path.is_file())
    assert b"webhook" in state
    for secret in (token.rpartition("_")[2], admin.token):
        assert secret not in server.printed()
        assert secret.encode() not in state


def test_after_a_kill_it_continues_a_run_with_its_version_and_then_what_waits(serve, peer):
    peer.hold()
    server, admin = serve()
    address = admin.store(fetching(peer, sinks=[dataset("old")]))
    running = admin.start(address)
    peer.wait_until_asked()
    waiting = admin.start(address, region="south")
    admin.put(address, fetching(peer, sinks=[dataset("new")]))

    server.close()
    peer.release()
    _, admin = serve()

    ended = [admin.ended(report) for report in (running, waiting)]
    assert [(it["status"], it["version"]) for it in ended] == [("succeeded", 1), ("succeeded", 2)]
    assert [it["sinks"][0]["name"] for it in ended] == ["old", "new"]
    assert admin.get(f"/v1/runs/{running['run']}/log")["continuations"] == 1


def test_a_command_stops_the_run_of_a_dead_server_and_starts_no_other(serve, peer):
    peer.hold()
    server, admin = serve()
    run = admin.start(admin.store(fetching(peer)))["run"]
    peer.wait_until_asked()
    server.close()
    peer.release()

    assert server.command("stop", run)["status"] == "stopped"

    _, admin = serve()
    admin.drain("/v1/pipelines/fetching")
    assert (len(admin.runs()), len(peer.asked)) == (1, 1)


def test_a_command_has_the_files_that_the_server_had(serve, tmp_path):
    files = tmp_path / "files"
    files.mkdir()
    server, admin = serve("--files", files)
    admin.store(numbers(sinks=[{"file": "out.csv"}]))
    server.close()

    assert server.command("start", "numbers")["status"] == "succeeded"

    assert (files / "out.csv").read_text().split() == ["n", "1", "2", "3"]


def test_a_request_that_cannot_be_continued_fails_and_no_run_takes_its_place(serve, peer):
    peer.hold()
    server, admin = serve(WEIR_ALLOW_ENV="ZONE", ZONE="east")
    address = admin.store(fetching(peer, steps=[{"map": {"zone": "env.ZONE"}}]))
    admin.start(address)
    peer.wait_until_asked()
    server.close()
    peer.release()

    _, admin = serve(WEIR_ALLOW_ENV="ZONE", ZONE="west")
    admin.drain(address)

    [report] = admin.runs()
    assert (report["status"], "cannot be continued" in report["error"]) == ("failed", True)


def test_a_callback_that_a_dead_server_owed_is_told(serve, peer):
    peer.hold()
    server, admin = serve()
    address = admin.store(numbers(callback=peer.url))
    run = admin.start(address)["run"]
    peer.wait_until_asked()
    server.close()

    _, admin = serve()
    peer.wait_until_asked(2)
    peer.release()
    admin.drain(address)

    assert {(it["run"], it["status"]) for it in peer.posted} == {(run, "succeeded")}


def test_a_stored_pipeline_has_files_only_in_the_folder_that_it_is_given(serve, tmp_path):
    files, outside = tmp_path / "files", tmp_path / "outside.csv"
    files.mkdir()
    for path in (files / "in.csv", outside):
        path.write_text("n\n7\n")
    copying = numbers(source={"file": "in.csv"}, sinks=[{"file": "out.csv"}])
    server, admin = serve()
    assert "--files" in admin.post("/v1/pipelines", copying, 422)["detail"]
    server.close()

    _, admin = serve("--files", files)
    address = admin.store(copying)
    admin.run(address)

    assert (files / "out.csv").read_text().split() == ["n", "7"]
    for path in ("../outside.csv", str(outside)):
        admin.put(address, copying | {"source": {"file": path}}, 422)
        admin.post("/v1/preview", copying | {"source": {"file": path}}, 422)
    (files / "in.csv").unlink()
    (files / "in.csv").symlink_to(outside)
    assert "outside" in admin.ended(admin.start(address))["error"]


def test_a_stored_pipeline_reads_only_the_environment_that_is_allowed(serve):
    def reading(name):
        return numbers(steps=[{"map": {"region": f"env.{name}"}}])

    server, admin = serve(WEIR_ALLOW_ENV="ZONE,REGION", REGION="north", PRIVATE=SECRET)

    for path in ("/v1/pipelines", "/v1/preview"):
        assert "WEIR_ALLOW_ENV" in admin.post(path, reading("PRIVATE"), 422)["detail"]
    address = admin.store(reading("REGION"))
    admin.run(address)
    assert admin.items("/v1/datasets/numbers/records")[0] == {"n": 1, "region": "north"}
    server.close()

    _, admin = serve(REGION="north")
    assert "env.REGION" in admin.get(address)["definition"]
    assert "WEIR_ALLOW_ENV" in admin.post(f"{address}/runs", None, 422)["detail"]
