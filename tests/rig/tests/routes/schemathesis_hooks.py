"""Changes a request that schemathesis has made up, before it is sent."""

import schemathesis

# The document's example stores `numbers`.
IN_THEIR_PLACE = {
    "update_pipeline": "numbers",
    "delete_pipeline": "spare",
    "disable_pipeline": "spare",
}


@schemathesis.hook
def before_call(context, case, kwargs):
    # No pipeline or connection may lead the server to an address.
    if "://" in repr(case.body):
        case.body = repr(case.body).replace("://", "")
    # The first two pipelines stay, for other requests to meet.
    other = IN_THEIR_PLACE.get(case.operation.definition.raw["operationId"])
    if other and str(case.path_parameters.get("pipeline")) in ("picky", "hook", "1", "2"):
        case.path_parameters["pipeline"] = other
