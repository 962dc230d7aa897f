"""Asynchronous invocations, which moto would make at once and only once."""

import json
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import patch

from moto.awslambda.models import LambdaFunction
from werkzeug import Response

from rig import Json, aws, settings
from rig.emulator.sandbox import Reply

PATH = "/_backlog"

# A hundredth of Lambda's.
_PAUSES = (0, 0.6, 1.2)


class Backlog:
    def __init__(self, invoke: Callable[[LambdaFunction, object, str], Reply]) -> None:
        self._invoke = invoke
        self._changed = threading.Condition()
        self._pending = 0
        self._dead_letters: dict[str, str] = {}

    def patch_moto(self) -> None:
        invoke, create = LambdaFunction.invoke, LambdaFunction.create_from_cloudformation_json

        def queue_or_invoke(function: LambdaFunction, body: str, asked: Any, told: Any) -> Any:
            if asked.get("x-amz-invocation-type") != "Event":
                return invoke(function, body, asked, told)
            self.add(function, json.loads(body))
            return ""

        def create_function(name: str, resource: Json, *place: str, **_: Any) -> LambdaFunction:
            if queue := resource["Properties"].get("DeadLetterConfig"):
                self._dead_letters[name] = queue["TargetArn"].rpartition(":")[2]
            return create(name, resource, *place)

        patch.object(LambdaFunction, "invoke", queue_or_invoke).start()
        patch.object(LambdaFunction, "create_from_cloudformation_json", create_function).start()

    def add(self, function: LambdaFunction, event: object) -> None:
        counted = ExitStack()
        counted.enter_context(self.busy())
        threading.Thread(target=self._deliver, args=[function, event, counted], daemon=True).start()

    @contextmanager
    def busy(self) -> Iterator[None]:
        with self._changed:
            self._pending += 1
        try:
            yield
        finally:
            with self._changed:
                self._pending -= 1
                self._changed.notify_all()

    def serve(self) -> Response:
        """Answers once nothing is left."""
        with self._changed:
            is_empty = self._changed.wait_for(lambda: not self._pending, settings.PATIENCE_SECONDS)
        return Response(status=200 if is_empty else 504)

    def _deliver(self, function: LambdaFunction, event: object, counted: ExitStack) -> None:
        request = str(uuid.uuid4())
        with counted:
            for pause in _PAUSES:
                time.sleep(pause)
                if not self._invoke(function, event, request).failed:
                    return
            if queue := self._dead_letters.get(function.function_name):
                url = aws.client("sqs").get_queue_url(QueueName=queue)["QueueUrl"]
                sqs = aws.client("sqs", role=function.role)
                sqs.send_message(QueueUrl=url, MessageBody=json.dumps(event))
