from contextlib import closing

from rig import aws
from rig.execution import Execution
from rig.orders import Orders, loaded_rows
from rig.relay import Relay


def test_a_run_is_continued_after_an_api_outage(stack, orders, shop, database):
    keys_before = stack.staged_keys()
    shop.statuses[7] = 503
    cut_short = orders.run().failed()
    assert "503" in cut_short["error"]

    shop.statuses.clear()
    shop.requested_pages.clear()
    report = orders.run().succeeded()

    assert report["run"] == cut_short["run"]
    assert min(shop.requested_pages) == 7
    assert loaded_rows(database) == orders.expected_rows()
    assert report["read"] == len(shop.orders)
    assert report["sinks"][0]["written"] == len(orders.expected_rows())
    assert stack.staged_keys() - keys_before == set()


def test_a_run_is_continued_after_a_database_outage(stack, shop, database, logs):
    with closing(Relay(database.url)) as relay:
        orders = Orders(stack, shop, relay.url)
        run = orders.run()
        cut_short = run.failed()
        assert run.caught == "weir.Retry"
        assert run.last.function_errors() == ["weir.Retry"] * 6

        relay.open()
        report = orders.run().succeeded()

    assert report["run"] == cut_short["run"]
    assert loaded_rows(database) == orders.expected_rows()


def test_a_run_is_continued_after_its_execution_is_aborted(orders, shop, database):
    shop.hold(page=4)
    started = orders.start()
    shop.wait_until_held()
    aws.client("stepfunctions").stop_execution(executionArn=started["execution"])
    # The aborted execution's extract is still running, as it would be on AWS.
    shop.release()
    assert Execution.ended(started["execution"]).description["status"] == "ABORTED"

    report = orders.run().succeeded()

    assert report["run"] == started["run"]
    assert loaded_rows(database) == orders.expected_rows()


def test_a_fresh_start_abandons_the_run_and_its_staged_data(stack, shop, database, logs):
    keys_before = stack.staged_keys()
    with closing(Relay(database.url)) as relay:
        orders = Orders(stack, shop, relay.url)
        abandoned = orders.run().failed()
        assert stack.staged_keys() - keys_before

        relay.open()
        report = orders.run(fresh=True).succeeded()

    assert report["run"] != abandoned["run"]
    assert loaded_rows(database) == orders.expected_rows()
    assert stack.staged_keys() - keys_before == set()
    assert logs.denials() == []
