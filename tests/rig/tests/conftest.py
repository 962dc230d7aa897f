from contextlib import closing

import pytest

from rig import aws
from rig.database import Database
from rig.deploy import deploy
from rig.orders import Orders
from rig.shop import Shop
from rig.stack import FUNCTIONS, Logs


@pytest.fixture(scope="session", autouse=True)
def no_real_account():
    with pytest.MonkeyPatch.context() as environment:
        environment.setenv("AWS_ENDPOINT_URL", aws.endpoint())
        environment.setenv("AWS_EC2_METADATA_DISABLED", "true")
        environment.setenv("AWS_ACCESS_KEY_ID", "test")
        environment.setenv("AWS_SECRET_ACCESS_KEY", "test")
        environment.setenv("AWS_DEFAULT_REGION", aws.REGION)
        yield


@pytest.fixture(scope="session")
def stack():
    # Every page of the shop fills a segment, so its 16 pages take several executions.
    return deploy(SegmentKb=1, RoundSegments=3, ExecutionRounds=2)


@pytest.fixture
def logs(stack):
    logs = Logs(stack)
    yield logs
    # pytest shows this beside a failure.
    for function in FUNCTIONS:
        for line in logs.of(function):
            print(f"{function}: {line}")
    for line in logs.denials():
        print(f"IAM: {line}")


@pytest.fixture
def shop():
    with closing(Shop()) as shop:
        yield shop


@pytest.fixture
def database():
    return Database.create()


@pytest.fixture
def orders(stack, shop, database, logs):
    return Orders(stack, shop, database.url)
