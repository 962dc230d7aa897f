# Makes a row of each item of each order in MongoDB, with the item's options, which differ from product to product,
# as one line of text.
#
#   weir connection set shop mongodb://etl:PASSWORD@localhost/shop
#   weir run flatten-orders.yaml
source:
  mongodb:
    connection: shop
    collection: orders
    filter: {status: paid}
  fields:
    order_id: _id:Text
    placed_at: placedAt:Timestamp
    items: items:Json
steps:
  - script: {file: flatten-orders.ts, per: chunk}
sinks:
  - file: out/items.csv
