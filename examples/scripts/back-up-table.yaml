# Copies a table under a name that has the day in it, once a day, and notes the copy in a table of backups.
# `weir preview` copies nothing.
#
#   weir connection set warehouse postgresql://etl:PASSWORD@localhost/warehouse
#   weir run back-up-table.yaml -p table=orders
timezone: Asia/Shanghai
params:
  table: {label: The table to copy}
source:
  script: {file: back-up-table.ts, allow: [db]}
sinks:
  - sql: {connection: warehouse, table: backups, mode: upsert, key: [copy]}
