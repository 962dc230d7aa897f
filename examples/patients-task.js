// An expr_builder task: it cleans a hospital's register of patients into a warehouse.
//
//   export WEIR_CONNECTION_HIS=mysql://… WEIR_CONNECTION_WAREHOUSE=postgresql://…
//   weir run patients-task.js --set error_limit=100
const { Context, SummaryType } = require("expr_builder");

const ctx = new Context()
  .name("patient_register")
  .dataSource("his")
  .sourceTable("", "register")
  .primaryKeys("id")
  .deduplicateKeys("patient_id")
  .dbSink("warehouse", "dw", "patients", true);

/** @param {string} name */
const column = (name) => ctx.column(`register.${name}`);

column("id").output("patient_id");

// A record without a name is a leftover of the old system. The filter drops its whole row.
const fullName = column("full_name").map("nullIf($1|trim, '')").filter("$1");
fullName.output("name");
fullName.map("toPYCode($1, 'name')|toUpper").output("search_code");

column("gender")
  .map("multiIf($1 in ('男', 'M'), 'male', $1 in ('女', 'F'), 'female', 'unknown')")
  .summary(SummaryType.groupCount, ["$1"])
  .output("gender");

ctx.concat(column("mobile"), column("landline")).map("coalesce($*)|regexpReplace(`\\D`, '')").output("phone");

// A district's code has had several names. This is the one that it had on the day of the registration.
ctx
  .concat(column("district"), column("registered"))
  .mapQuery({
    dataSource: "his",
    targetTable: "districts",
    targetColumns: ["name"],
    query: [
      { column: "code", operator: "=", value: "$1" },
      { column: "since", operator: "<=", value: "$2:Date" },
    ],
    order: [{ column: "since", desc: true }],
  })
  .output("district");

column("born").map("$1:Date|getYear").output("birth_year");

module.exports = ctx;
