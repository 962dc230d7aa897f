"""Requests that are wrong in ways that any route can meet."""

import pytest

from .samples import numbers

LISTS = ["pipelines", "runs", "vars", "secrets", "connections", "datasets", "tokens"]


def test_a_route_or_a_method_that_is_not_there(admin):
    for path in ("/v1", "/v1/nothing", "/v1/pipelines/", "/v1/pipelines/a/b", "/v2/pipelines"):
        admin.get(path, 404)
    reply = admin.send("PATCH", "/v1/pipelines")
    assert (reply.status, set(reply.headers["Allow"].split(","))) == (405, {"GET", "HEAD", "POST"})


def test_a_body_over_4_mb_is_refused(admin):
    for method, path in [("POST", "/v1/pipelines"), ("PUT", "/v1/vars/v"), ("POST", "/v1/preview")]:
        assert "4 MB" in admin.call(method, path, b" " * (4 * 1024 * 1024 + 1), 413)["detail"]


def test_a_body_that_cannot_be_read_is_400_and_one_of_the_wrong_shape_422(admin):
    runs = f"{admin.store(numbers())}/runs"

    for unreadable in (b"{", b"params=1", b'{"params": {}} x', b"\xff\xff", b"\0"):
        admin.post(runs, unreadable, 400)
    for wrong in (b"[]", b"7", b"null", b'{"params": []}', b'{"fresh": "yes"}', b'{"param": {}}'):
        admin.post(runs, wrong, 422)
    assert admin.items("/v1/runs") == []


def test_a_submission_that_is_no_pipeline_is_refused(admin):
    aliases = "a0: &a0 [x, x]\n" + "".join(
        f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40)
    )
    for wrong in (
        None,
        "just words",
        "name: [",
        "[" * 100_000,
        aliases,
        "#" * 2_000_000,
        numbers(""),
        numbers("x" * 201),
        numbers("two\nlines"),
        {"definition": numbers()},
        {"definition": "", "file": "\0"},
        {"definition": "", "files": ["a.ts"]},
        {"definition": "", "files": {"a.ts": "not base64!"}},
    ):
        assert admin.post("/v1/pipelines", wrong, 422)["detail"]
    admin.post("/v1/pipelines", b"name: \xe9", 400)
    assert admin.items("/v1/pipelines") == []


def test_a_wrong_query_is_refused(admin):
    address = admin.store(numbers())

    for space in ("", "a b", "a#b", "../a", "a//b", "客户", "x" * 201):
        admin.get("/v1/pipelines", 400, space=space)
    for limit in (0, -1, "ten", "1.5", 10**30):
        assert "limit" in admin.get("/v1/pipelines", 400, limit=limit)["detail"]
    admin.post(f"{address}/runs", None, 400, wait="maybe")
    assert admin.items("/v1/runs") == []


@pytest.mark.parametrize("kind", LISTS)
def test_a_list_takes_any_limit_and_any_cursor(admin, kind):
    empty = {"items": [], "next": None}

    assert admin.get(f"/v1/{kind}", limit=2**63 - 1) == empty
    for after in ("", "\0", "客户#", "x" * 5000):
        reply = admin.send("GET", f"/v1/{kind}", after=after)
        assert reply.status == 400 or reply.json() == empty
