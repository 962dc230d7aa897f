"""CloudFormation's side of a custom resource."""

import json
import threading
import uuid

from werkzeug import Request, Response
from werkzeug.serving import make_server

from rig import Json, aws


def request(function: str, kind: str, **more: str) -> Json:
    """Asks the function to `Create`, `Update` or `Delete`, and gives the answer that it uploads."""
    answers: list[Json] = []

    def receive(upload: Request) -> Response:
        # The real address is signed for a PUT of no particular type.
        if upload.method != "PUT" or upload.content_type:
            return Response(status=403)
        answers.append(json.loads(upload.get_data()))
        return Response()

    server = make_server("127.0.0.1", 0, Request.application(receive))
    threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
    ids = {"StackId": "stack", "RequestId": str(uuid.uuid4()), "LogicalResourceId": "TriggerRules"}
    event = {
        "RequestType": kind,
        "ServiceToken": function,
        "ResponseURL": f"http://127.0.0.1:{server.port}/answer",
        "ResourceType": "Custom::TriggerRules",
        "ResourceProperties": {"ServiceToken": function},
    }
    try:
        aws.client("lambda").invoke(FunctionName=function, Payload=json.dumps(event | ids | more))
    finally:
        server.shutdown()
    [answer] = answers
    if not ids.items() <= answer.items():
        raise RuntimeError(f"{answer} does not answer {ids}")
    return answer
