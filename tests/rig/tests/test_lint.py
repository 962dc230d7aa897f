"""Three linters, because each finds mistakes that the other two pass."""

import json
import subprocess

from rig import template


def lint(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_cfn_lint_passes_the_template():
    lint("cfn-lint", template.TEMPLATE)


def test_cfn_lint_passes_the_transformed_template_with_the_machine_inlined(tmp_path):
    plain = template.transformed(lambda path: f"s3://artifacts/{path.name}")
    machine = plain["Resources"]["StateMachine"]["Properties"]
    del machine["DefinitionS3Location"]
    machine["Definition"] = json.loads(template.MACHINE.read_text())
    file = tmp_path / "template.json"
    file.write_text(json.dumps(plain, indent=2))

    lint("cfn-lint", file)


def test_asl_validator_passes_the_machine(tmp_path):
    names = template.source()["Resources"]["StateMachine"]["Properties"]["DefinitionSubstitutions"]
    arns = {name: f"arn:aws:lambda:us-east-1:123456789012:function:{name}" for name in names}
    arns["Partition"] = "aws"
    file = tmp_path / "run.asl.json"
    file.write_text(template.substitute(template.MACHINE.read_text(), arns))

    lint("asl-validator", "--json-path", file)
