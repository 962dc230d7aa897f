import pytest

from rig.execution import Run
from rig.orders import loaded_rows
from rig.stack import FunctionError

SINK = "sql: {connection: warehouse, table: orders, mode: insert}"


def assert_refused(stack, reason, start):
    executions_before = stack.execution_names()
    with pytest.raises(FunctionError, match=rf"(?s)^weir\.Fail: .*{reason}"):
        start()
    assert stack.execution_names() == executions_before


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        pytest.param("records:", "recrods:", r"pipeline:10:5", id="mistake"),
        pytest.param("name: orders\n", "", r"\bname\b", id="no name"),
        pytest.param(SINK, "file: orders.csv", r"(?i:local)", id="local file"),
        pytest.param("warehouse", "'sqlite:orders.db'", r"(?i:sqlite)", id="SQLite"),
    ],
)
def test_a_wrong_definition_is_refused(stack, orders, old, new, reason):
    orders.edit(old, new)
    assert_refused(stack, reason, orders.start)


def test_a_wrong_parameter_is_refused(stack, orders, shop):
    assert_refused(stack, "least", lambda: orders.start(params={"shop": shop.url, "least": "few"}))


def test_a_pipeline_that_is_running_is_not_started_again(stack, orders, shop, database):
    shop.hold(page=1)
    started = orders.start()
    shop.wait_until_held()

    assert_refused(stack, "already running", orders.start)

    shop.release()
    assert Run.follow(started).succeeded()["run"] == started["run"]
    assert loaded_rows(database) == orders.expected_rows()
