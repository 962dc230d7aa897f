from rig.orders import loaded_rows

STEPS = """  - script:
      code: |
        export function onProcessFields(context): DbFieldInfo[] {
          return [...context.getInput().getFields(), { name: "seen", dataType: FieldDataType.I }];
        }
        export function onProcessData(context) {
          let seen: number = 0;
          for (const input = context.getInput(); input.hasNext(); ) {
            context.getOutput().writeRow([...input.nextRow(), ++seen]);
          }
          console.log("saw", seen);
        }
  - summary:
      places: {sum: seen}
  - script:
      per: chunk
      code: |
        const onProcessFields = (context) => context.getInput().getFields().slice(0, -1);
        function onProcessData(context) {
          for (const input = context.getInput(); input.hasNext(); ) {
            context.getOutput().writeRow(input.nextRow().slice(0, -1));
          }
          print("a chunk");
        }
sinks:"""

EXEC = """  - script:
      allow: [exec]
      code: |
        import { exec } from "svr-api/os";
        export const onProcessData = () => exec("true");
sinks:"""


def test_a_script_sees_all_rows_of_a_run_that_takes_many_rounds(orders, database, logs):
    orders.edit("sinks:", STEPS)
    count = len(orders.expected_rows())

    report = orders.run().succeeded()

    assert report["summaries"] == {"places": count * (count + 1) // 2}
    assert loaded_rows(database) == orders.expected_rows()
    assert any(f"saw {count}" in line for line in logs.of("extract"))
    assert logs.denials() == []


def test_a_function_starts_no_program_unless_its_operator_says_so(orders):
    orders.edit("sinks:", EXEC)

    assert "WEIR_ALLOW_EXEC" in orders.run().failed()["error"]
