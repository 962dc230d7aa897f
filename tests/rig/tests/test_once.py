"""Each row is in PostgreSQL once, in a table with no key, and the pipeline can then run again."""

import json

import pytest

from rig import aws, faults
from rig.execution import Execution, Run
from rig.orders import loaded_rows
from rig.stack import STAGES, FunctionError

REFUSED = (450, 1999, 3100)
TABLE = f"""
    CREATE TABLE orders (
        id bigint CHECK (id NOT IN {REFUSED}), customer text, amount numeric, tier text)"""


@pytest.fixture
def orders(orders, database):
    database.execute(TABLE)
    orders.edit("name: orders", "name: orders\ntransaction: row\nerror_limit: 10")
    return orders


def assert_once_and_free(orders, database, logs, report):
    expected = [row for row in orders.expected_rows() if row[0] not in REFUSED]
    assert loaded_rows(database) == expected
    [sink] = report["sinks"]
    assert (sink["written"], sink["rejected"]) == (len(expected), len(REFUSED))

    again = orders.run(definition="name: orders\nsource: {rows: [1]}", params={}).succeeded()
    assert again["run"] != report["run"]
    assert again["warnings"] == []
    assert logs.denials() == []


@pytest.mark.parametrize(
    ("function", "moments"),
    [
        ("extract", ["after s3", "before dynamodb", "after dynamodb"]),
        ("transform", ["after s3", "before dynamodb", "after dynamodb"]),
        # The first is between storing a refused row and the commit, and the second just past that.
        ("load", ["after s3", "before dynamodb", "after dynamodb"]),
        ("finish", ["before dynamodb", "after dynamodb"]),
    ],
)
def test_a_function_is_killed(stack, orders, database, logs, function, moments):
    with faults.killed(stack, function, *moments):
        run = orders.run()

    errors = [error for execution in run.executions for error in execution.function_errors()]
    assert errors.count("Runtime.ExitError") >= len(moments)
    assert_once_and_free(orders, database, logs, run.succeeded())


def test_schedule_is_killed_in_a_hand_over(stack, orders, shop, database, logs):
    shop.hold(page=0)
    started = orders.start()
    with faults.killed(stack, "schedule", "before dynamodb", "after dynamodb", "after states"):
        shop.release()
        run = Run.follow(started)

    assert_once_and_free(orders, database, logs, run.succeeded())


def test_schedule_is_killed_before_it_has_started_an_execution(stack, orders, database, logs):
    for moment in ["before dynamodb", "before states"]:
        with faults.killed(stack, "schedule", moment), pytest.raises(FunctionError, match="Exit"):
            orders.start()
    with pytest.raises(FunctionError, match="already running"):
        orders.start()

    stack.let_a_minute_pass(orders.space)

    assert_once_and_free(orders, database, logs, orders.run().succeeded())


@pytest.mark.parametrize("function", STAGES)
def test_every_invocation_is_delivered_twice(stack, orders, shop, database, logs, function):
    shop.hold(page=0)
    started = orders.start()
    with faults.doubled(stack, function):
        shop.release()
        run = Run.follow(started)

    assert_once_and_free(orders, database, logs, run.succeeded())


@pytest.mark.parametrize("scope", ["row", "run"])
def test_an_execution_is_aborted_while_a_commit_goes_through(orders, database, logs, scope):
    orders.edit("transaction: row", f"transaction: {scope}")
    database.execute("""
        ALTER TABLE orders DROP CONSTRAINT orders_id_check;
        CREATE FUNCTION wait() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN NULL; END';
        CREATE CONSTRAINT TRIGGER wait AFTER INSERT ON orders INITIALLY DEFERRED
            FOR EACH ROW EXECUTE FUNCTION wait()""")
    states = aws.client("stepfunctions")
    with database.holding("SELECT pg_advisory_lock(1)"):
        started = orders.start()
        database.wait_for("SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted")
        machine = started["execution"].replace(":execution:", ":stateMachine:").rpartition(":")[0]
        running = states.list_executions(stateMachineArn=machine, statusFilter="RUNNING")
        [arn] = [it["executionArn"] for it in running["executions"] if started["run"] in it["name"]]
        states.stop_execution(executionArn=arn)
    assert Execution.ended(arn).description["status"] == "ABORTED"

    report = orders.run().succeeded()

    assert report["run"] == started["run"]
    assert loaded_rows(database) == orders.expected_rows()
    assert report["sinks"][0]["written"] == len(orders.expected_rows())
    assert logs.denials() == []


def test_rules_rejected_rows_a_callback_and_a_replay(orders, database, logs):
    rules = "  - rules: {file: tiers.yaml}\n"
    orders.edit("  - map:\n      tier: multiIf(amount >= 500, 'gold', 'basic')\n", rules)
    orders.definition += "callback: [sql: {connection: warehouse, table: endings}]"
    files = {"tiers.yaml": "rules: [table: t.csv]", "t.csv": "amount,-> tier\n>= 500,gold\n-,basic"}
    first = orders.run(files=files).succeeded()
    database.execute("ALTER TABLE orders DROP CONSTRAINT orders_id_check")

    replays = [orders.run(files=files, replay=first["run"]).succeeded() for _ in range(2)]

    assert [replay["read"] for replay in replays] == [len(REFUSED), 0]
    assert loaded_rows(database) == orders.expected_rows()
    endings = database.execute("SELECT run, sinks::text FROM endings ORDER BY run")
    told = [(run, json.loads(sinks)) for run, sinks in endings]
    assert told == [(report["run"], report["sinks"]) for report in [first, *replays]]
    assert logs.denials() == []
