import json
import re

import pytest

from rig import REPOSITORY, triggers
from rig.database import Database
from rig.execution import Run
from rig.notes import notes, noting
from rig.stack import FunctionError

EVENTS = REPOSITORY / "events"
GREETINGS = [(1, "Ada", "Welcome"), (2, "Grace", "Welcome")]

# For each sample that holds a ticket: its function, and part of the reply once the run has ended.
TICKETED = {
    "extract.json": ("extract", {"next": "finish"}),
    "transform.json": ("transform", {}),
    "load.json": ("load", {"next": "finish"}),
    "finish.json": ("finish", {"status": "succeeded", "read": 2}),
    "finish-after-error.json": ("finish", {"status": "succeeded", "error": None}),
    "schedule-hand-over.json": ("schedule", {}),
    "schedule-ended.json": ("schedule", {}),
}
# Those that start a stored pipeline, and what each gives it.
STARTING = {
    "api.json": "by request",
    "schedule-stored.json": "by hand",
    "schedule-time.json": "notes",
    "schedule-object.json": "s3://inbox/orders/march.csv",
}


def sample(name):
    return json.loads((EVENTS / name).read_text())


def greetings(database):
    return database.execute("SELECT id, name, greeting FROM greetings ORDER BY id")


@pytest.fixture(scope="module")
def warehouse(stack):
    database = Database.create()
    stack.put_secret("default/connections/warehouse", database.url)
    return database


@pytest.fixture(scope="module")
def sample_run(stack, warehouse):
    return Run.follow(stack.invoke("schedule", sample("schedule.json")))


def test_every_sample_has_a_test():
    others = {"schedule.json", "schedule-broken.json", "schedule-tend.json"}
    assert {path.name for path in EVENTS.iterdir()} == {*others, *TICKETED, *STARTING}


def test_the_schedule_sample_runs_its_pipeline(logs, sample_run, warehouse):
    assert sample_run.succeeded()["pipeline"] == "greetings"
    assert greetings(warehouse) == GREETINGS


@pytest.mark.parametrize("name", TICKETED)
def test_a_sample_leaves_an_ended_run_alone(stack, logs, sample_run, warehouse, name):
    function, expected = TICKETED[name]
    event = sample(name)
    [key] = event.keys() & {"ticket", "hand_over", "ended"}
    ticket = sample_run.last.inputs("Finish")[0]["ticket"]
    assert ticket.keys() == event[key].keys()
    executions_before = stack.execution_names()

    reply = stack.invoke(function, event | {key: ticket})

    assert {field: reply[field] for field in expected} == expected
    assert greetings(warehouse) == GREETINGS
    assert stack.execution_names() == executions_before


@pytest.mark.parametrize("name", TICKETED)
def test_a_samples_own_ticket_names_no_run(stack, logs, name):
    function, _ = TICKETED[name]
    with pytest.raises(FunctionError, match=r"^weir\.Fail: .*no run"):
        stack.invoke(function, sample(name))


def test_the_broken_samples_ticket_names_no_run(stack, logs):
    with pytest.raises(FunctionError, match=r"^weir\.Fail: .*no run"):
        stack.invoke("schedule", sample("schedule-broken.json"))


def test_the_tend_sample_starts_nothing_when_nothing_waits(stack, logs):
    executions_before = stack.execution_names()
    assert stack.invoke("schedule", sample("schedule-tend.json")) is None
    assert stack.execution_names() == executions_before


@pytest.mark.parametrize("name", STARTING)
def test_a_sample_starts_a_stored_pipeline(stack, api, admin_token, database, name):
    on_object = {"s3": {"bucket": "inbox", "prefix": "orders/"}}
    number = api.submit(noting({"schedule": "0 2 * * *"}, on_object, param="object"))
    text = (EVENTS / name).read_text()
    event = json.loads(
        re.sub(r'(?<!\$)default(?=")', api.space, text).replace("TOKEN", admin_token)
    )
    if "trigger" in event:
        [made] = (triggers.schedules if "time" in event else triggers.rules)(stack, number)
        event["trigger"] = {"pipeline": number, "key": re.findall("[0-9a-f]{16}", made["Name"])[0]}

    stack.invoke(name.removesuffix(".json").partition("-")[0], event)
    stack.settle()

    assert notes(database) == [STARTING[name]]


@pytest.mark.parametrize(
    ("part", "text", "status"),
    [
        ("rawQueryString", 'space="<a b>"', 400),
        ("rawPath", '/v1/pipelines/"<a b>`^%zz/runs', 404),
    ],
)
def test_an_address_that_is_not_escaped_is_refused(stack, admin_token, logs, part, text, status):
    event = sample("api.json") | {part: text}
    event["headers"]["authorization"] = f"Bearer {admin_token}"

    reply = stack.invoke("api", event)

    assert reply["statusCode"] == status
    assert reply["headers"]["content-type"] == "application/problem+json"
