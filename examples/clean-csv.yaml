# A spreadsheet's export, with a title, semicolons and decimal commas, into two files.
#
#   weir run clean-csv.yaml
source:
  file:
    path: stock.csv
    decimal: ","
  fields:
    sku: "`Article no`:Text"
    name: Name
    price: Price:Numeric(10,2)
    counted: Counted:Date
steps:
  - map:
      sku: sku|padLeft(5, '0')
      name: name|trim
sinks:
  - file: out/stock.jsonl
    when: price != NULL
  - file: out/unpriced.csv
    when: price == NULL
    fields: [sku, name]
