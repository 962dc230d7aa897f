//! Replies in the formats of files.

use std::fs;

use serde_json::json;

use super::reading_at;
use crate::harness::{Api, Project, Reply, assert_has};

#[test]
fn a_reply_can_be_in_any_format_and_compressed() {
    let files = Project::of(
        "source: {rows: [{id: 1, zip: '007'}, {id: 2}]}\n\
         sinks: [file: csv.csv.gz, file: tsv.tsv, file: jsonl.jsonl.zst, file: parquet.parquet, file: xlsx.xlsx]",
    );
    files.run().succeeded();
    let folder = files.folder().to_owned();
    let api = Api::serve(move |request| match request.header("accept") {
        Some("*/*") => Reply::bytes(200, fs::read(folder.join(&request.path()[1..])).unwrap()),
        _ => Reply::text(406, ""),
    });

    for name in ["csv.csv.gz", "tsv.tsv", "jsonl.jsonl.zst", "parquet.parquet", "xlsx.xlsx"] {
        let project =
            reading_at(&api, &format!("/{name}"), &[&format!("format: {}", name.split('.').next().unwrap())], "");
        project.run().succeeded();
        assert_eq!(project.read("out.jsonl"), "{\"id\":1,\"zip\":\"007\"}\n{\"id\":2,\"zip\":null}\n", "{name}");
    }
}

#[test]
fn csv_is_paged_for_each_row_and_replayed() {
    let api = Api::serve(|request| match request.query["page"].as_str() {
        "1" => Reply::text(200, "Price;Day\n1,5;09.03.2024\n"),
        "2" => Reply::text(200, "day;price\n10.03.2024;free\n"),
        _ => Reply::text(200, "day;price\n"),
    });
    let settings = [
        "format: csv",
        "decimal: ','",
        "date_format: dd.MM.yyyy",
        "paginate: {page: {param: page}}",
        "for_each: {rows: [{shop: 1.5}, {shop: 2.5}]}",
    ];
    let project = reading_at(
        &api,
        "/${parent.shop}",
        &settings,
        "  fields: [price:Float, day:Date, parent.shop]\nerror_limit: 9",
    );

    let report = project.run().succeeded();
    assert_eq!(api.targets().len(), 6);
    assert_has(project.rejects(&report)[0]["reason"].as_str().unwrap(), &["/1.5", "line 2", "\"free\""]);
    project
        .replay(&report, &project.read("p.yaml").replace("format: csv", "format: csv\n    null_values: free"))
        .succeeded();

    assert_eq!(project.column("price"), json!([1.5, 1.5, null, null]));
    assert_eq!(project.column("shop"), json!([1.5, 2.5, 1.5, 2.5]));
    assert_eq!(project.column("day"), json!(["2024-03-09", "2024-03-09", "2024-03-10", "2024-03-10"]));
}

#[test]
fn the_types_of_a_reply_come_from_all_of_it() {
    let api = Api::serve(|_| Reply::text(200, &format!("zip\n{}00501\n", "10001\n".repeat(5000))));
    let project = reading_at(&api, "/zips", &["format: csv"], "");

    assert_eq!(project.run().succeeded()["read"], 5001);

    assert_eq!([&project.column("zip")[0], &project.column("zip")[5000]], ["10001", "00501"]);
}

#[test]
fn a_page_without_the_header_is_not_read_as_if_it_had_one() {
    let api = Api::serve(|request| Reply::text(200, if request.index == 0 { "a,b\n1,2\n" } else { "3,4\n5,6\n" }));

    let project = reading_at(&api, "/rows", &["format: csv", "paginate: {page: {param: page}}"], "");

    project.run().failed_with(&["seems to have no header"]);
}

#[test]
fn init_finds_the_records_and_the_format() {
    let api = Api::serve(|request| match request.path() {
        "/v1/orders" => Reply::json(json!({"meta": {"next": "b"}, "data": [{"id": 1, "customer": {"name": "Al"}}]})),
        _ => Reply::text(200, "id,Full Name\n1,Al\n").header("content-type", "text/csv; charset=utf-8"),
    });
    let project = Project::new().env("API", &api.url);

    let (orders, export) = (project.shell("weir init $API/v1/orders"), project.shell("weir init $API/export?all=1"));

    assert_has(&project.read("orders.yaml"), &["records: data", "customer_name: customer.name", "# paginate"]);
    assert_has(&orders.stderr, &["only that one is read"]);
    assert_has(&export.stdout, &["format: csv", "full_name: \"`Full Name`\""]);
    for name in ["orders", "orders", "export"] {
        assert_eq!(project.shell(&format!("weir run {name}.yaml --json")).succeeded()["read"], 1);
    }
    let database = rusqlite::Connection::open(project.folder().join("orders.db")).unwrap();
    assert_eq!(database.query_row("SELECT count(*) FROM orders", [], |row| row.get(0)), Ok(1));
}
