# Cleans a hospital's patient table, translates a code through a dictionary, and keeps a warehouse table up to date.
#
#   weir connection set his mysql://etl:PASSWORD@localhost/his
#   weir connection set warehouse postgresql://etl:PASSWORD@localhost/warehouse
#   weir check --connect clean-patients.yaml
#   weir run clean-patients.yaml -p since=2025-01-01
params:
  since: {type: Date, default: 1970-01-01}
error_limit: 100
source:
  sql:
    connection: his
    query: SELECT * FROM patients WHERE changed_at >= :since
    key: id
steps:
  - filter: name != NULL
  - lookup:
      connection: his
      table: occupations
      match: {code: occupation|trim|toUpper}
      take: {profession: name}
  - select:
      id: id
      name: name|trim
      sex: multiIf(sex|contains('女'), 'F', sex|contains('男'), 'M')
      born: born|toDate('dd/MM/yyyy')
      phone: phone|regexpMatch('1[0-9]{10}')
      profession: profession
sinks:
  - sql: {connection: warehouse, table: dw.patients, mode: upsert, key: id}
