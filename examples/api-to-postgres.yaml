# A paged API into PostgreSQL. It is an upsert, so a second run doubles nothing.
#
#   export SHOP=https://shop.example.com/v1 WEIR_SECRET_SHOP_TOKEN=…
#   export WEIR_CONNECTION_WAREHOUSE=postgresql://etl:…@localhost/warehouse
#   weir run api-to-postgres.yaml -p since=2025-01-01
name: orders
params:
  since: {type: Date, default: 2024-01-01}
source:
  http:
    url: ${env.SHOP}/orders
    query:
      since: ${params.since}
    auth:
      bearer: ${secrets.shop_token}
    records: data
    paginate:
      cursor: {param: after, next: meta.next}
  fields:
    id: id:Int
    email: customer.email
    country: customer.address.country
    amount: amount:Numeric(12,2)
    placed_at: placed_at:Timestamp
steps:
  - filter: amount > 0
  - map:
      email: email|trim|toLower
      country: country|toUpper
      tier: multiIf(amount >= 1000, 'gold', 'basic')
sinks:
  - sql: {connection: warehouse, table: dw.orders, mode: upsert, key: [id]}
