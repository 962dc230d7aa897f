import db from "svr-api/db";

export function onProcessFields(): DbFieldInfo[] {
  return [{ name: "copy" }, { name: "row_count", dataType: FieldDataType.I }];
}

export function onProcessData(context: IDataFlowScriptNodeContext): Row[] {
  const table: string = context.queryInfo.params.table;
  // A name cannot be bound as a value, so only a plain one is let into the statement.
  if (!/^[a-z_]\w*$/.test(table)) throw new Error(`${table} is not a plain name`);
  const today = new Date();
  const copy = `${table}_${today.getFullYear() * 10_000 + (today.getMonth() + 1) * 100 + today.getDate()}`;
  if (context.isPreview) return [{ copy }];

  const warehouse = db.getDataSource("warehouse");
  // A script may run twice, so it looks before it makes anything.
  if (!warehouse.isTableExists(copy)) warehouse.executeUpdate(`create table ${copy} as select * from ${table}`);
  return warehouse.executeQuery(`select ? as copy, count(*) as row_count from ${copy}`, [copy]);
}
