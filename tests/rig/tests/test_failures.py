from rig.database import Database
from rig.orders import Orders, loaded_rows
from rig.shop import PAGE_SIZE


def test_the_pages_before_a_404_are_loaded(orders, shop, database):
    shop.statuses[7] = 404

    run = orders.run()

    report = run.failed()
    assert "404" in report["error"]
    assert run.caught is None
    assert loaded_rows(database) == orders.expected_rows(pages=7)
    assert report["sinks"][0]["written"] == len(orders.expected_rows(pages=7))


def test_a_bad_value_stops_the_run_where_it_does_locally(orders, shop, database):
    shop.orders[4 * PAGE_SIZE + 50]["amount"] = "plenty"

    run = orders.run()

    report = run.failed()
    assert "amount" in report["error"]
    assert "plenty" in report["error"]
    assert run.caught is None
    assert loaded_rows(database) == orders.expected_rows(pages=4)

    local_database = Database.create()
    local = orders.run_locally(local_database)
    assert local["status"] == "failed"
    assert report["rejected"] == local["rejected"] == 1
    assert report["sinks"][0]["written"] == local["sinks"][0]["written"]
    assert loaded_rows(database) == loaded_rows(local_database)


def test_a_missing_column_is_caught_and_not_retried(orders, database):
    database.execute("CREATE TABLE orders (id bigint, customer text, amount numeric)")

    run = orders.run()

    error = run.failed()["error"]
    assert "tier" in error
    assert "errorMessage" not in error
    assert run.caught == "weir.Fail"
    assert run.last.function_errors() == ["weir.Fail"]
    assert database.execute("SELECT * FROM orders") == []


def test_a_missing_database_is_caught_and_not_retried(stack, shop, logs):
    run = Orders(stack, shop, Database("never_created").url).run()

    assert "never_created" in run.failed()["error"]
    assert run.caught == "weir.Fail"
    assert run.last.function_errors() == ["weir.Fail"]
