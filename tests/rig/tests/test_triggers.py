"""A stored pipeline is started in each way, through the real rules and schedules."""

import json
import uuid

import pytest

from rig import aws, faults, triggers
from rig.notes import listening, notes, noting
from rig.stack import FunctionError, wait_for_deliveries


def outcomes(api):
    return [(run["trigger"], run["status"]) for run in api.runs()]


def test_one_pipeline_starts_by_request_schedule_and_object(stack, api, database, inbox):
    nightly = {"schedule": "0 2 * * *", "params": {"object": "nightly"}}
    on_object = {"s3": {"bucket": "inbox", "prefix": f"{api.space}/", "suffix": ".csv"}}
    number = api.submit(noting(nightly, on_object, param="object"))

    asked = {"params": {"object": "asked"}}
    assert api.post("/v1/pipelines/notes/runs", asked, wait="true")["status"] == "succeeded"
    [schedule] = triggers.schedules(stack, number)
    triggers.fire(schedule)
    stack.settle()
    inbox(f"{api.space}/Zoë's orders+1.csv")
    stack.settle()

    assert notes(database) == ["asked", "nightly", f"s3://inbox/{api.space}/Zoë's orders+1.csv"]
    assert outcomes(api) == [(by, "succeeded") for by in ("request", "schedule", "s3")]


def test_a_schedule_runs_once_for_each_of_its_times(stack, api, database):
    # A day or a weekday takes two expressions, and both fire on a Sunday that is the first.
    both = triggers.schedules(stack, api.submit(noting({"schedule": "0 2 1 * 0"})))
    assert len(both) == 2

    for moment in ["2030-09-01T02:00:00Z", "2030-09-01T02:00:00Z", "2030-09-08T02:00:00Z"]:
        with faults.doubled(stack, "schedule"):
            for schedule in both:
                triggers.fire(schedule, moment)
            stack.settle()

    assert notes(database) == ["notes"] * 2


def test_each_write_of_a_matching_object_runs_once(stack, api, database, inbox):
    within = {"bucket": "inbox", "prefix": f"{api.space}/in", "suffix": ".csv"}
    api.submit(noting({"s3": within}, param="object"))

    with faults.doubled(stack, "schedule"):
        for key in ["in/a.csv", "in/a.csv", "in/b.csv", "in/a.txt", "out/a.csv"]:
            inbox(f"{api.space}/{key}")
        stack.settle()

    assert notes(database) == [f"s3://inbox/{api.space}/in/{name}.csv" for name in "aab"]


def test_a_write_that_s3_tells_of_twice_runs_once(stack, api, database):
    number = api.submit(noting({"s3": {"bucket": "inbox", "prefix": api.space}}, param="object"))
    [rule] = triggers.rules(stack, number)
    trigger = {"pipeline": number, "key": rule["Name"].rpartition("-")[2]}

    for key in [f"{api.space}/a", f"{api.space}/a", f"{api.space}/folder/"]:
        detail = {"bucket": {"name": "inbox"}, "object": {"key": key, "sequencer": "0A"}}
        event = {"id": str(uuid.uuid4()), "source": "aws.s3", "detail": detail}
        stack.send({"trigger": trigger, "event": event})
        stack.settle()

    assert notes(database) == [f"s3://inbox/{api.space}/a"]


def test_a_bucket_that_was_not_given_is_refused(stack, api):
    for bucket in ["private", stack.outputs["Bucket"]]:
        pipeline = noting({"s3": {"bucket": bucket}}, param="object")
        assert "`Buckets`" in api.post("/v1/pipelines", pipeline, 422)["detail"]


def test_an_event_that_matches_a_pattern_is_the_source(stack, api, database):
    api.submit(listening({"eventbridge": {"source": [api.space]}}, field="detail.note"))

    with faults.doubled(stack, "schedule"):
        triggers.put_event(api.space, {"note": "first"})
        triggers.put_event("another.source", {"note": "other"})
        triggers.put_event(api.space, {"note": 'the "second"'})
        stack.settle()

    assert notes(database) == ["first", 'the "second"']


def test_an_event_that_the_rule_of_an_edited_trigger_took_runs_once(stack, api, database):
    def key():
        [rule] = triggers.rules(stack, number)
        return rule["Name"].rpartition("-")[2]

    number = api.submit(listening({"eventbridge": {"source": [api.space]}}, field="detail.note"))
    old = key()
    wider = {"eventbridge": {"source": [api.space, f"{api.space}.2"]}}
    api.put("/v1/pipelines/notes", listening(wider, field="detail.note"))

    for rule, note in [(old, "late"), (old, "both"), (key(), "both")]:
        event = {"id": note, "source": api.space, "detail": {"note": note}}
        stack.send({"trigger": {"pipeline": number, "key": rule}, "event": event})
        stack.settle()

    assert notes(database) == ["both", "late"]


def test_the_stacks_own_events_set_nothing_off(stack, api, database):
    api.submit(listening({"eventbridge": {"source": ["aws.states"]}}, field="detail.name"))
    role = aws.client("iam").get_role(RoleName=stack.role_name("api"))["Role"]["Arn"]

    triggers.put_event("aws.states", {"name": "a call", "userIdentity": {"issuer": role}})
    # The end of this one's run is an event that the pattern matches.
    triggers.put_event("aws.states", {"name": "another machine's"})
    stack.settle()

    assert notes(database) == ["another machine's"]
    assert len(api.runs()) == 1


def test_webhooks_wait_their_turn(stack, api, database):
    api.submit(listening())
    sent = ["a", "b", "b", "large " * 10_000]

    for note in sent:
        api.post("/v1/pipelines/notes/events", {"note": note}, 202)
    stack.settle()

    assert notes(database) == sent
    assert outcomes(api) == [("webhook", "succeeded")] * len(sent)


def test_after_and_dataset_triggers_follow_a_run(stack, api, database):
    api.submit(noting({"after": "first"}, name="after"))
    api.submit(noting({"dataset": "staff"}, {"after": "nothing"}, name="changed"))
    api.submit(noting(name="first") | {"sinks": [{"dataset": {"name": "staff", "key": "id"}}]})
    database.execute("CREATE TABLE notes (id bigint, note text)")

    for _ in range(2):
        api.start("/v1/pipelines/first")
        stack.settle()

    assert notes(database) == ["after", "after", "changed"]


def test_a_direct_invocation_starts_a_stored_pipeline_once(stack, api, database):
    number = api.submit(noting())
    by_name = {"pipeline": "notes", "space": api.space, "params": {"note": "by name"}}

    started = stack.invoke("schedule", by_name)
    stack.settle()
    # It dies with the run under way, and Lambda tries the invocation again.
    with faults.killed(stack, "schedule", "after states"):
        stack.send(by_name | {"pipeline": number, "params": {"note": "by number"}})
        stack.settle()

    assert api.runs()[0]["run"] == started["run"]
    assert notes(database) == ["by name", "by number"]
    with pytest.raises(FunctionError, match=r"^weir\.Fail: there is no pipeline"):
        stack.invoke("schedule", {"pipeline": number, "space": "another"})


def test_an_invocation_that_keeps_failing_is_a_dead_letter(stack, logs):
    sqs, queue = aws.client("sqs"), {"QueueUrl": stack.outputs["DeadLetters"]}
    payload = {"pipeline": "missing"}

    stack.send(payload)
    wait_for_deliveries()

    letters = sqs.receive_message(**queue, MaxNumberOfMessages=10)["Messages"]
    assert [json.loads(letter["Body"]) for letter in letters] == [payload]
    sqs.delete_message(**queue, ReceiptHandle=letters[0]["ReceiptHandle"])
