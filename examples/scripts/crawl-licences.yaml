# Crawls a register that lists licences a page at a time, and has each one's holders on a page of its own.
#
#   weir run crawl-licences.yaml -p register=https://register.example.com
params:
  register: {label: The register's address}
source:
  script: {file: crawl-licences.ts, allow: [http]}
sinks:
  - sql: {connection: "sqlite:out/licences.db", table: licences, mode: upsert, key: [number]}
