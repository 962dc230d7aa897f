//! Which documents are read, and in what order.

use mongodb::bson::{Bson, Uuid, doc};
use serde_json::{Value, json};

use super::{date, decimal, object_id, pipeline};
use crate::harness::{Mongo, Ran, assert_has};

const UUID: &str = "3b241101-e2bb-4255-8caf-4136c566a962";

fn orders() -> Mongo {
    let mongo = Mongo::new();
    let orders = [
        doc! {"_id": 1, "status": "new", "at": date("2024-03-08T17:00:00Z"), "price": decimal("9.99"), "by": object_id(0x1e5)},
        doc! {"_id": 2, "status": "Paid", "at": date("2024-03-09T08:00:00Z"), "price": 9.99, "by": Uuid::parse_str(UUID).unwrap()},
        doc! {"_id": 3, "status": r#"{"$ne": null}"#, "at": date("2024-03-10T00:00:00Z"), "price": 9_007_199_254_740_993_i64},
        doc! {"_id": 4, "status": "$status"},
    ];
    mongo.insert("c", orders);
    mongo
}

/// With a parameter `p` of this type and value. Gives the `_id`s.
fn read(mongo: &Mongo, settings: &str, ty: &str, value: &str) -> Value {
    let head = format!("timezone: Asia/Shanghai\nparams: {{p: {{type: {ty}, default: {value}}}}}\n");
    let project = mongo.project(&(head + &pipeline(settings, "fields: [_id]")));
    project.run().succeeded();
    project.column("_id")
}

#[test]
fn a_filter_is_extended_json() {
    let mongo = orders();
    for (settings, ids) in [
        ("filter: {status: new}", json!([1])),
        ("filter: {$or: [_id: 4, status: {$regex: ^p, $options: i}]}", json!([2, 4])),
        ("filter: {status: {$regularExpression: {pattern: ^P, options: si}}}", json!([2])),
        ("filter: {at: {$gt: {$date: '2024-03-09T08:00:00Z'}}}", json!([3])),
        ("filter: {at: {$date: {$numberLong: '1710028800000'}}}", json!([3])),
        ("filter: {at: null}", json!([4])),
        ("filter: {price: 9.99}", json!([2])),
        ("filter: {price: {$numberDecimal: 9.99}}", json!([1])),
        ("filter: {price: 9007199254740993}", json!([3])),
        ("filter: {price: 9007199254740992}", json!([])),
        ("filter: {by: {$oid: 0000000000000000000001e5}}", json!([1])),
        (&format!("filter: {{by: {{$uuid: {UUID}}}}}"), json!([2])),
        ("filter: {by: {$binary: {base64: OyQRAeK7QlWMr0E2xWapYg==, subType: 04}}}", json!([2])),
        ("sort: {at: -1, _id: asc}, limit: 3", json!([3, 2, 1])),
        ("sort: {_id: desc}, limit: 2", json!([4, 3])),
    ] {
        assert_eq!(read(&mongo, settings, "Text", "null"), ids, "{settings}");
    }
}

#[test]
fn a_template_stays_a_value_of_its_type() {
    let mongo = orders();
    for (filter, ty, value, ids) in [
        ("status: '${params.p}'", "Text", r#"'{"$ne": null}'"#, json!([3])),
        ("$expr: {$eq: [$status, '${params.p}']}", "Text", "$status", json!([4])),
        ("_id: {$in: '${params.p}'}", "Json", "[2, 4]", json!([2, 4])),
        ("by: {$in: '${params.p}'}", "Json", "[$oid: 0000000000000000000001e5]", json!([1])),
        ("by: {$oid: '${params.p}'}", "Text", "0000000000000000000001e5", json!([1])),
        ("price: '${params.p}'", "Numeric", "9.99", json!([1])),
        ("price: '${params.p}'", "Float", "9.99", json!([2])),
        ("at: {$gte: '${params.p}'}", "Timestamp", "2024-03-09T08:00:00Z", json!([2, 3])),
        ("at: {$gte: '${params.p}'}", "Timestamp", "2024-03-09T08:00:00.0005Z", json!([3])),
        ("at: {$lte: '${params.p}'}", "Timestamp", "2024-03-09T07:59:59.9995Z", json!([1])),
        ("at: {$gte: '${params.p}'}", "Date", "2024-03-09", json!([1, 2, 3])),
        ("at: {$gte: '${params.p}'}", "Timestamp", "null", json!([1, 2, 3, 4])),
        ("_id: {$gt: 2, $lt: {$numberLong: '${params.p}'}}", "Int", "null", json!([3, 4])),
        ("at: '${params.p}'", "Timestamp", "null", json!([4])),
    ] {
        assert_eq!(read(&mongo, &format!("filter: {{{filter}}}"), ty, value), ids, "{filter} {value}");
    }
}

#[test]
fn the_server_says_what_is_wrong_with_a_filter() {
    orders().project(&pipeline("filter: {at: {$after: 1}}", "")).run().failed_with(&["collection `c`", "$after"]);
}

#[test]
fn text_that_is_compared_with_another_type_gets_a_warning() {
    let mongo = orders();
    for (filter, advice) in [("at: {$gte: 2024-03-09}", "`{$date: …}`"), ("by: {$in: [ab]}", "`{$oid: …}`")] {
        let report = mongo.project(&pipeline(&format!("filter: {{{filter}}}"), "")).run().succeeded();
        assert_has(&report["warnings"].to_string(), &["no document matches", advice]);
    }
    let report = mongo.project(&pipeline("filter: {status: lost}", "")).run().succeeded();
    assert!(!report.to_string().contains("no document matches"), "{report}");
}

#[test]
fn the_watermark_compares_with_dates() {
    let mongo = Mongo::new();
    let order = |id: i32, day: u8| doc! {"_id": id, "at": date(&format!("2024-03-{day:02}T08:00:00.250Z"))};
    mongo.insert("c", [order(1, 9), order(2, 1), order(3, 5)]);
    let text = pipeline("filter: {at: {$gte: '${run.watermark}'}}", "incremental: {field: at}");
    let project = mongo.project(&text);
    project.run().succeeded();
    assert_eq!(project.column("_id"), json!([1, 2, 3]));

    mongo.insert("c", [order(4, 9), order(5, 10), order(6, 2)]);
    let report = project.run().succeeded();
    assert_eq!((project.column("_id"), &report["read"]), (json!([4, 5]), &json!(3)));

    for other in [text.replace("collection: c", "collection: d"), text.replace("{at: {", "{paid: true, at: {")] {
        project.write("p.yaml", &other);
        assert_has(&Ran::wait_for(project.spawn_run("")).stderr, &["not the one that its watermark was reached with"]);
    }
}

#[test]
fn a_late_document_that_ties_with_the_watermark_is_read_whatever_its_kind_of_number() {
    // The double 0.3 is less than its digits say, and 0.1 is more.
    let numbers: [Bson; 4] = [0.3.into(), 0.1.into(), decimal("0.1"), 1.234_567_890_123_456_8e18.into()];
    for filter in ["p: {$gte: '${run.watermark}'}", "$expr: {$gte: [$p, '${run.watermark}']}"] {
        for number in &numbers {
            let mongo = Mongo::new();
            mongo.insert("c", [doc! {"_id": 1, "p": number}]);
            let project = mongo.project(&pipeline(&format!("filter: {{{filter}}}"), "incremental: {field: p}"));
            project.run().succeeded();

            mongo.insert("c", [doc! {"_id": 2, "p": number}]);
            project.run().succeeded();

            assert_eq!(project.column("_id"), json!([2]), "{filter} {number}");
        }
    }
}

#[test]
fn a_null_bound_gets_a_warning_unless_the_run_gave_it() {
    let text = pipeline("filter: {_id: {$gt: '${run.last_success}', $lt: '${vars.misspelt}'}}", "");
    let report = orders().project(&text).run().succeeded();
    let warning = "`filter` leaves out the bound `$lt: '${vars.misspelt}'`, since it is NULL";
    assert_eq!((&report["read"], &report["warnings"]), (&json!(4), &json!([warning])));
}
