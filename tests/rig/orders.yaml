name: orders
params:
  shop: {type: Text}
  least: {type: Int}
source:
  http:
    url: ${params.shop}/orders
    auth:
      bearer: ${secrets.shop_token}
    records: data
    paginate:
      cursor: {param: after, next: meta.next}
    retry: {attempts: 2, delay: 10ms}
  fields:
    id: id:Int
    customer: customer.name
    amount: amount:Numeric(12,2)
steps:
  - filter: amount >= params.least
  - map:
      tier: multiIf(amount >= 500, 'gold', 'basic')
sinks:
  - sql: {connection: warehouse, table: orders, mode: insert}
