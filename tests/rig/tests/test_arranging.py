"""Rules and schedules follow the stored pipeline, and go with the stack."""

import json
from datetime import UTC, datetime, timedelta

from rig import aws, custom, faults, triggers
from rig.caller import Caller
from rig.notes import noting
from rig.stack import wait_for_deliveries

NIGHTLY = {"schedule": "0 2 * * 1-5"}
HOURLY = {"schedule": "rate(1 hour)"}
ON_OBJECT = {"s3": {"bucket": "outbox", "suffix": ".csv"}}
ON_ORDER = {"eventbridge": {"source": ["shop.orders"]}}


def pipeline(*on):
    return noting(*on, param="object") | {"timezone": "Asia/Shanghai"}


def arranged(stack, number):
    expressions = {it["ScheduleExpression"] for it in triggers.schedules(stack, number)}
    patterns = [json.loads(rule["EventPattern"]) for rule in triggers.rules(stack, number)]
    return expressions | {pattern["source"][0] for pattern in patterns}


def test_they_follow_updating_disabling_and_deleting(stack, api):
    number = api.submit(pipeline(NIGHTLY, ON_OBJECT))
    assert arranged(stack, number) == {"cron(0 2 ? * 2-6 *)", "aws.s3"}
    [old] = triggers.schedules(stack, number)

    api.put("/v1/pipelines/notes", pipeline(HOURLY, ON_OBJECT, ON_ORDER))
    assert arranged(stack, number) == {"rate(1 hour)", "aws.s3", "shop.orders"}
    triggers.fire(old)
    wait_for_deliveries()
    assert api.runs() == []

    api.post("/v1/pipelines/notes/disable")
    assert arranged(stack, number) == set()
    api.post("/v1/pipelines/notes/enable")
    assert arranged(stack, number) == {"rate(1 hour)", "aws.s3", "shop.orders"}
    api.delete("/v1/pipelines/notes")
    assert arranged(stack, number) == set()


def test_they_have_the_zone_a_start_and_the_dead_letter_queue(stack, api):
    number = api.submit(pipeline(HOURLY, ON_ORDER))

    [schedule], [rule] = triggers.schedules(stack, number), triggers.rules(stack, number)
    [target] = aws.client("events").list_targets_by_rule(Rule=rule["Name"])["Targets"]
    assert schedule["ScheduleExpressionTimezone"] == "Asia/Shanghai"
    until_start = schedule["StartDate"] - datetime.now(UTC)
    assert timedelta(minutes=50) < until_start <= timedelta(hours=1)
    queue = stack.outputs["DeadLetters"].rpartition("/")[2]
    for sender in (schedule["Target"], target):
        assert sender["DeadLetterConfig"]["Arn"].endswith(f":{queue}")


def test_what_could_not_be_arranged_is_left_to_a_timer(stack, api_url, admin_token, logs):
    api = Caller.at(api_url, admin_token).in_new_space()
    with faults.denied(stack, "api", "events:PutRule"):
        stored = api.post("/v1/pipelines", pipeline(ON_ORDER), 201)
    assert "not in step" in stored["warnings"][0]
    assert arranged(stack, stored["id"]) == set()

    triggers.fire(triggers.timers(stack)[-1])
    wait_for_deliveries()

    assert arranged(stack, stored["id"]) == {"shop.orders"}
    api.delete("/v1/pipelines/notes")


def test_only_deleting_the_stack_deletes_its_rules(stack, api):
    number = api.submit(pipeline(ON_OBJECT, ON_ORDER))
    events, function = aws.client("events"), stack.function_name("schedule")
    events.put_rule(Name="weir-another-trigger-1-0", EventPattern='{"source": ["shop"]}')

    def ask(kind):
        answer = custom.request(function, kind, PhysicalResourceId="as-created")
        assert (answer["Status"], answer["PhysicalResourceId"]) == ("SUCCESS", "as-created")
        return arranged(stack, number)

    assert ask("Update") == {"aws.s3", "shop.orders"}
    assert ask("Delete") == set()
    left = {rule["Name"] for rule in events.list_rules()["Rules"]}
    assert {"weir-another-trigger-1-0", f"{stack.outputs['Group']}-executions"} <= left
