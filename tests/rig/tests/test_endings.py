"""However a run ends, it is counted, and what waits behind it starts."""

import json
import time

import pytest

from rig import aws, faults, settings, triggers
from rig.execution import Execution
from rig.notes import listening, notes, noting
from rig.orders import loaded_rows
from rig.shop import TOKEN
from rig.stack import FUNCTIONS, wait_for_deliveries


@pytest.fixture
def start_orders(api, orders, shop):
    api.put("/v1/secrets/shop_token", {"value": TOKEN})
    api.store(orders.definition)

    def start(least=100):
        params = {"shop": shop.url, "least": least}
        return api.start("/v1/pipelines/orders", **params)["run"]

    return start


def executions(stack, run):
    prefix = stack.outputs["StateMachine"].replace(":stateMachine:", ":execution:")
    return sorted(f"{prefix}:{name}" for name in stack.execution_names() if name.startswith(run))


def wait_until_it_waits(execution):
    states, deadline = aws.client("stepfunctions"), time.monotonic() + settings.PATIENCE_SECONDS
    while "WaitStateEntered" not in str(states.get_execution_history(executionArn=execution)):
        assert time.monotonic() < deadline
        time.sleep(0.1)


def metrics(logs):
    """The sums that CloudWatch would take from the logs, by namespace and dimensions."""
    sums = {}
    for line in (json.loads(line) for function in FUNCTIONS for line in logs.of(function)):
        for directive in line.get("_aws", {}).get("CloudWatchMetrics", []):
            [dimensions] = directive["Dimensions"]
            place = (directive["Namespace"], *((name, line[name]) for name in dimensions))
            for name in (metric["Name"] for metric in directive["Metrics"]):
                sums.setdefault(place, {}).setdefault(name, 0)
                sums[place][name] += line[name]
    return sums


def test_a_run_is_stopped_in_a_long_extract(stack, api, start_orders, shop):
    shop.hold(page=1)
    run = start_orders()
    shop.wait_until_held()

    api.post(f"/v1/runs/{run}/stop")
    Execution.ended(executions(stack, run)[-1])

    assert api.get(f"/v1/runs/{run}")["status"] == "stopped"
    shop.release()
    stack.settle()
    assert api.get(f"/v1/runs/{run}")["status"] == "stopped"


def test_a_run_is_stopped_in_a_wait_and_the_next_starts(stack, api, start_orders, shop):
    shop.pauses[0] = 2 * settings.PATIENCE_SECONDS
    run = start_orders()
    start_orders(least=999)
    [waiting] = executions(stack, run)
    wait_until_it_waits(waiting)

    api.post(f"/v1/runs/{run}/stop")
    stack.settle()

    assert [report["status"] for report in api.runs()] == ["stopped", "succeeded"]
    assert Execution.ended(waiting).description["status"] == "ABORTED"


def test_an_aborted_execution_fails_its_run_and_the_next_starts(
    stack, api, start_orders, shop, logs
):
    shop.pauses[0] = 2 * settings.PATIENCE_SECONDS
    [execution] = executions(stack, start_orders())
    start_orders(least=999)
    wait_until_it_waits(execution)

    aws.client("stepfunctions").stop_execution(executionArn=execution)
    stack.settle()

    aborted, following = api.runs()
    assert (aborted["status"], following["status"]) == ("failed", "succeeded")
    assert "ABORTED" in aborted["error"]
    [sums] = metrics(logs).values()
    assert (sums["RunsFailed"], sums["RunsSucceeded"]) == (1, 1)


def test_a_pipeline_that_is_deleted_in_a_run_is_cleared_away_after_it(
    stack, api, start_orders, shop
):
    def definitions():
        listed = aws.client("s3").list_objects_v2(
            Bucket=stack.outputs["Bucket"], Prefix=f"pipelines/{api.space}/"
        )
        return listed["KeyCount"]

    shop.hold(page=1)
    start_orders()
    shop.wait_until_held()

    api.delete("/v1/pipelines/orders")
    assert definitions() == 1
    shop.release()
    stack.settle()

    assert ([run["status"] for run in api.runs()], definitions()) == (["succeeded"], 0)


def test_an_aborted_execution_of_a_definition_counts_as_a_failure(stack, orders, shop, logs):
    shop.pauses[0] = 2 * settings.PATIENCE_SECONDS
    execution = orders.start()["execution"]
    wait_until_it_waits(execution)

    aws.client("stepfunctions").stop_execution(executionArn=execution)
    stack.settle()

    assert list(metrics(logs).values()) == [{"RunsSucceeded": 0, "RunsFailed": 1, "RunsStopped": 0}]


def test_an_event_whose_run_failed_is_tried_again_by_a_timer(stack, api, database):
    database.execute("CREATE TABLE notes (wrong text)")
    api.submit(listening())
    earlier = triggers.timers(stack)

    api.post("/v1/pipelines/notes/events", {"note": "kept"}, 202)
    stack.settle()
    database.execute("DROP TABLE notes")
    timer = next(timer for timer in triggers.timers(stack) if timer not in earlier)
    assert timer["ActionAfterCompletion"] == "DELETE"
    triggers.fire_when_due(timer)
    stack.settle()

    assert [run["status"] for run in api.runs()] == ["failed", "succeeded"]
    assert notes(database) == ["kept"]


def test_a_start_that_died_before_its_execution_is_taken_up_by_a_timer(stack, api, database):
    [schedule] = triggers.schedules(stack, api.submit(noting({"schedule": "0 2 * * *"})))
    earlier = triggers.timers(stack)

    with faults.killed(stack, "schedule", "before states"):
        triggers.fire(schedule)
        wait_for_deliveries()
    [timer] = (timer for timer in triggers.timers(stack) if timer not in earlier)
    stack.let_a_minute_pass(api.space)
    triggers.fire(timer)
    stack.settle()

    assert [run["status"] for run in api.runs()] == ["succeeded"]
    assert notes(database) == ["notes"]


def test_rows_and_failures_are_metrics_and_the_alarm_watches_them(
    stack, api, start_orders, orders, shop, database, logs
):
    shop.statuses[7] = 503
    start_orders()
    stack.settle()
    shop.statuses.clear()
    start_orders()
    stack.settle()

    assert loaded_rows(database) == orders.expected_rows()
    alarms = aws.client("cloudwatch").describe_alarms(AlarmNamePrefix=stack.name)["MetricAlarms"]
    [alarm] = (alarm for alarm in alarms if alarm["MetricName"] == "RunsFailed")
    watched = (alarm["Namespace"], *((it["Name"], it["Value"]) for it in alarm["Dimensions"]))
    runs = {"RunsSucceeded": 1, "RunsFailed": 1, "RunsStopped": 0}
    rows = {"RowsRead": len(shop.orders), "RowsWritten": len(orders.expected_rows())}
    assert metrics(logs) == {watched: runs | rows | {"RowsRejected": 0}}
