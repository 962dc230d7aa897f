# Gives each store that has no position yet one from Amap, and writes all stores to a file.
# Written from Amap's documentation, and tested against a local stand-in, not against Amap.
#
#   weir connection set warehouse postgresql://etl:PASSWORD@localhost/warehouse
#   weir secret set amap_key -
#   weir var set amap_url https://restapi.amap.com/v3/geocode/geo
#   weir run geocode-stores.yaml
source:
  script: {file: geocode-stores.ts, allow: [http, db], timeout: 1h}
sinks:
  - file: out/stores.csv
