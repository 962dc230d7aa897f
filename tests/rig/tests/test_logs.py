import json
from urllib.parse import urlsplit

from rig import aws
from rig.shop import TOKEN
from rig.stack import STAGES


def run_of(line):
    entry = json.loads(line)
    return entry.get("run") or entry.get("span", {}).get("run")


def test_logs_are_json_and_carry_the_run_id(orders, logs):
    run = orders.run().succeeded()["run"]

    runs = {function: {run_of(line) for line in logs.of(function)} for function in STAGES}
    # schedule may log before there is a run.
    runs["schedule"].discard(None)
    assert runs == {function: {run} for function in STAGES}


def test_no_secret_is_logged_or_stored(stack, orders, shop, database, logs):
    # A run that is cut short has logged an error, and keeps all that it stored.
    shop.statuses[7] = 503
    run = orders.run()
    run.failed()

    bucket, table = stack.outputs["Bucket"], stack.outputs["Table"]
    places = {
        "logs": [logs.of(function) for function in STAGES],
        "histories": [execution.history for execution in run.executions],
        "table": aws.client("dynamodb").scan(TableName=table)["Items"],
        "bucket": [
            aws.client("s3").get_object(Bucket=bucket, Key=key)["Body"].read()
            for key in stack.staged_keys()
        ],
    }
    for secret in (TOKEN, urlsplit(database.url).password):
        assert [place for place, content in places.items() if secret in str(content)] == []
