from botocore.exceptions import ClientError

from rig import aws, faults
from rig.stack import FUNCTIONS

SERVICE = {"api", "schedule"}
ITEM = {"pk": {"S": "probe"}, "sk": {"S": "probe"}}


def functions_allowed(stack, service, operation, **arguments):
    allowed = set()
    for function in FUNCTIONS:
        call = getattr(aws.client(service, role=stack.role_name(function)), operation)
        try:
            call(**arguments)
        except ClientError as error:
            if not error.response["Error"]["Code"].startswith("AccessDenied"):
                raise
        else:
            allowed.add(function)
    return allowed


def test_each_folder_is_written_only_by_the_stages_that_must(stack):
    def writers(key):
        return functions_allowed(stack, "s3", "put_object", Bucket=stack.outputs["Bucket"], Key=key)

    assert writers("staged/probe") == SERVICE | {"extract", "transform"}
    assert writers("kept/probe") == SERVICE | {"load", "finish"}
    assert writers("watermarks/probe") == SERVICE | {"finish"}
    assert writers("datasets/probe") == SERVICE | {"load", "finish"}
    assert writers("pipelines/probe") == writers("events/probe") == SERVICE
    assert writers("probe") == set()


def test_the_buckets_that_were_given_are_used_only_by_the_stages_that_must(stack):
    def allowed(operation, bucket):
        aws.client("s3").create_bucket(Bucket=bucket)
        aws.client("s3").put_object(Bucket=bucket, Key="probe")
        return functions_allowed(stack, "s3", operation, Bucket=bucket, Key="probe")

    assert allowed("get_object", "outbox") == set(FUNCTIONS) - {"schedule"}
    assert allowed("put_object", "outbox") == {"load", "finish"}
    assert allowed("delete_object", "outbox") == set()
    assert allowed("get_object", "outbox-2") == allowed("put_object", "outbox-2") == set()


def test_items_are_deleted_only_by_what_starts_and_ends_runs(stack):
    delete = {"TableName": stack.outputs["Table"], "Key": ITEM}
    alone = functions_allowed(stack, "dynamodb", "delete_item", **delete)
    in_a_transaction = functions_allowed(
        stack, "dynamodb", "transact_write_items", TransactItems=[{"Delete": delete}]
    )
    assert alone == in_a_transaction == SERVICE | {"finish"}


def test_no_function_scans_the_table(stack):
    assert functions_allowed(stack, "dynamodb", "scan", TableName=stack.outputs["Table"]) == set()


def test_only_the_stacks_own_secrets_are_read(stack):
    def readers(name):
        aws.client("secretsmanager").create_secret(Name=name, SecretString="probe")
        return functions_allowed(stack, "secretsmanager", "get_secret_value", SecretId=name)

    prefix = stack.outputs["SecretsPrefix"]
    assert readers(f"{prefix}/default/secrets/probe") == set(FUNCTIONS)
    assert readers(f"{prefix}-other/default/secrets/probe") == set()


def test_only_api_reads_the_admin_token_and_writes_secrets(stack):
    def allowed(operation, **arguments):
        return functions_allowed(stack, "secretsmanager", operation, **arguments)

    own = f"{stack.outputs['SecretsPrefix']}/default/secrets/written"
    assert allowed("get_secret_value", SecretId=stack.outputs["AdminTokenSecret"]) == {"api"}
    assert allowed("delete_secret", SecretId=stack.outputs["AdminTokenSecret"]) == set()
    assert allowed("create_secret", Name=own, SecretString="probe") == {"api"}
    assert allowed("create_secret", Name="elsewhere", SecretString="probe") == set()


def test_only_the_pipelines_rules_are_changed_and_lead_only_to_schedule(stack):
    def allowed(operation, **arguments):
        return functions_allowed(stack, "events", operation, **arguments)

    rule, pattern = f"{stack.outputs['Group']}-trigger-0-probe", '{"source": ["probe"]}'
    elsewhere = {"Id": "probe", "Arn": "arn:aws:lambda:us-east-1:123456789012:function:another"}
    assert allowed("put_rule", Name=rule, EventPattern=pattern) == SERVICE
    assert allowed("put_targets", Rule=rule, Targets=[elsewhere]) == set()
    assert allowed("delete_rule", Name=f"{stack.outputs['Group']}-executions") == set()


def test_a_running_function_is_held_to_its_role(stack, orders, logs):
    with faults.denied(stack, "transform", "s3:PutObject"):
        run = orders.run()

    run.failed()
    assert run.caught in {"weir.Fail", "weir.Retry"}
    assert run.last.inputs("Load") == []
    assert logs.denials()[0].startswith(stack.role_name("transform"))
