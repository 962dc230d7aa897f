"""A stack's rules and schedules. moto has no clock, so a test fires a schedule itself."""

import json
import time
from datetime import UTC, datetime

from rig import Json, aws
from rig.stack import Stack


def rules(stack: Stack, pipeline: int) -> list[Json]:
    prefix = f"{stack.outputs['Group']}-trigger-{pipeline}-"
    return list(aws.client("events").list_rules(NamePrefix=prefix)["Rules"])


def schedules(stack: Stack, pipeline: int) -> list[Json]:
    return _schedules(stack, f"trigger-{pipeline}-")


def timers(stack: Stack) -> list[Json]:
    return _schedules(stack, "tend-")


def fire(schedule: Json, moment: str = "2030-01-01T02:00:00Z") -> None:
    """As Scheduler does: asynchronously, in the schedule's role, with the time filled in."""
    target = schedule["Target"]
    aws.client("lambda", role=target["RoleArn"]).invoke(
        FunctionName=target["Arn"],
        InvocationType="Event",
        Payload=target["Input"].replace("<aws.scheduler.scheduled-time>", moment),
    )
    if schedule.get("ActionAfterCompletion") == "DELETE":
        names = {key: schedule[key] for key in ("GroupName", "Name")}
        aws.client("scheduler").delete_schedule(**names)


def fire_when_due(timer: Json) -> None:
    due = datetime.strptime(timer["ScheduleExpression"], "at(%Y-%m-%dT%H:%M:%S)")
    time.sleep(max(0, due.replace(tzinfo=UTC).timestamp() - time.time()))
    fire(timer)


def put_event(source: str, detail: Json) -> None:
    entry = {"Source": source, "DetailType": "Test", "Detail": json.dumps(detail)}
    aws.client("events").put_events(Entries=[entry])


def _schedules(stack: Stack, prefix: str) -> list[Json]:
    scheduler, group = aws.client("scheduler"), stack.outputs["Group"]
    listed = scheduler.list_schedules(GroupName=group, NamePrefix=prefix)["Schedules"]
    names = sorted(schedule["Name"] for schedule in listed)
    replies = (scheduler.get_schedule(GroupName=group, Name=name) for name in names)
    return [{key: it[key] for key in it if key != "ResponseMetadata"} for it in replies]
