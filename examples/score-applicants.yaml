# Scores a night's applicants by a rule package. In one transaction for each batch of rows, it then inserts the offers,
# updates the grades and takes the decided applicants off the queue. A row that the database refuses costs only itself.
#
#   weir test score-applicants.yaml
#   sqlite3 bank.db < credit/tables.sql
#   weir connection set bank sqlite:bank.db
#   weir run score-applicants.yaml -p floor=30000
params:
  floor: {type: Numeric, label: The least yearly income that scores}
transaction: row
error_limit: 1000
source:
  sql:
    connection: bank
    query: SELECT id, age, salary FROM applicants WHERE id IN (SELECT id FROM queue)
    key: id
steps:
  - require: salary >= 0
  - rules:
      file: credit/rules.yaml
      bind: {income: salary * 12, floor: params.floor}
sinks:
  - sql: {connection: bank, table: offers}
    when: decision == 'accept'
    fields: [id, credit]
  - sql: {connection: bank, table: applicants, mode: update}
    fields: [id, grade]
  - sql: {connection: bank, table: queue, mode: delete}
    when: decision != 'review'
callback:
  - sql: {connection: bank, table: batches}
    fields: [run, status, error, ended_at, read]
tests:
  - name: a minor is refused, whatever the income
    params: {floor: 30000}
    input:
      - {id: 1, age: 17, salary: 9000}
      - {id: 2, age: 40, salary: 3000}
    expect:
      - {id: 1, age: 17, salary: 9000, score: 25, decision: refuse, grade: X, credit: 0}
      - {id: 2, age: 40, salary: 3000, score: 35, decision: accept, grade: A, credit: 108000}
