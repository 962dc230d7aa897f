//! No value changes on its way from a document to a row.

use mongodb::bson::spec::BinarySubtype;
use mongodb::bson::{Binary, Bson, DateTime, Document, RawDocumentBuf, Regex, Timestamp, Uuid, doc, rawdoc};
use serde_json::json;

use super::{date, decimal, object_id, pipeline};
use crate::harness::{Api, Database, Mongo, Reply, assert_has};

fn every_type() -> Document {
    doc! {
        "oid": object_id(7),
        "at": date("2024-03-09T23:05:00.123Z"),
        "price": decimal("12.50"),
        "wide": 9_007_199_254_740_993_i64,
        "whole": 2.0,
        "float": 0.1 + 0.2,
        "bytes": Binary { subtype: BinarySubtype::Generic, bytes: vec![0, 255, 16] },
        "uuid": Uuid::parse_str("3b241101-e2bb-4255-8caf-4136c566a962").unwrap(),
        "text": "a \"{\"$date\":1}\"\n",
        "yes": true,
    }
}

const EVERY_TYPE: &str = concat!(
    r#""oid":"000000000000000000000007","at":"2024-03-09T23:05:00.123Z","price":12.50,"wide":9007199254740993,"#,
    r#""whole":2,"float":0.30000000000000004,"bytes":"AP8Q","uuid":"3b241101-e2bb-4255-8caf-4136c566a962","#,
    r#""text":"a \"{\"$date\":1}\"\n","yes":true"#
);

#[test]
fn columns_have_the_types_and_the_order_of_the_fields() {
    let (mongo, database) = (Mongo::new(), Database::postgres());
    mongo.insert("c", [doc! {"_id": 1}.into_iter().chain(every_type()).collect()]);
    let both = pipeline("", "").replace("{file: out.jsonl}", "[file: out.jsonl, sql: {connection: db, table: t}]");
    let project = mongo.project(&both).env("WEIR_CONNECTION_DB", &database.url);

    project.run().succeeded();

    assert_eq!(project.read("out.jsonl"), format!("{{\"_id\":1,{EVERY_TYPE}}}\n"));
    let types = "SELECT data_type FROM information_schema.columns WHERE table_name = 't' ORDER BY ordinal_position";
    assert_eq!(
        database.sql(types).join(", "),
        "bigint, text, timestamp with time zone, numeric, bigint, double precision, double precision, bytea, text, \
         text, boolean"
    );
}

#[test]
fn nested_values_are_plain_json_and_a_path_finds_their_types() {
    let mongo = Mongo::new();
    mongo.insert("c", [doc! {"items": [every_type()]}]);
    let project = mongo.project(&pipeline("", "fields: [items]"));
    project.run().succeeded();
    assert_eq!(project.read("out.jsonl"), format!("{{\"items\":[{{{}}}]}}\n", EVERY_TYPE.replace(":2,", ":2.0,")));

    let fields = "fields: {at: 'items[0].at', day: 'items[0].at:Date', price: 'items[-1].price', no: items.nothing}";
    let steps = "timezone: Asia/Shanghai\nsteps: {map: {price: price * 3}}";
    project.write("p.yaml", &(pipeline("", fields) + steps));
    let report = project.run().succeeded();
    let row = r#"{"at":"2024-03-10T07:05:00.123+08:00","day":"2024-03-10","price":37.50,"no":null}"#;
    assert_eq!(project.read("out.jsonl").trim(), row);
    assert_has(&report["warnings"].to_string(), &["no record has `items.nothing`"]);
}

#[test]
fn what_weir_has_no_type_for_stays_extended_json() {
    let mongo = Mongo::new();
    let values = [
        Regex { pattern: "^a".try_into().unwrap(), options: "i".try_into().unwrap() }.into(),
        Timestamp { time: 5, increment: 6 }.into(),
        Bson::MinKey,
        Bson::JavaScriptCode("f()".into()),
        doc! {"$date": "2024-03-09T00:00:00Z"}.into(),
        doc! {"$oid": 5, "at": date("0001-01-01T00:00:00Z")}.into(),
        vec![Bson::Double(f64::NAN), decimal("1E+100"), DateTime::MIN.into()].into(),
    ];
    mongo.insert("c", values.map(|value: Bson| doc! {"v": value}));
    let project = mongo.project(&pipeline("", "fields: [v]"));

    project.run().succeeded();

    let expected = r#"{"v":{"$regularExpression":{"pattern":"^a","options":"i"}}}
{"v":{"$timestamp":{"t":5,"i":6}}}
{"v":{"$minKey":1}}
{"v":{"$code":"f()"}}
{"v":{"$date":"2024-03-09T00:00:00Z"}}
{"v":{"$oid":5,"at":"0001-01-01T00:00:00Z"}}
{"v":["NaN",1E+100,{"$date":{"$numberLong":"-9223372036854775808"}}]}
"#;
    assert_eq!(project.read("out.jsonl"), expected);
}

#[test]
fn a_value_that_its_type_cannot_hold_rejects_its_row_and_is_replayed_whole() {
    let mongo = Mongo::new();
    let (at, far) = (date("2024-03-09T23:00:00Z"), DateTime::from_millis(253_402_300_800_000));
    let more = doc! {"at": at.clone(), "like": {"$date": "2024-03-09T00:00:00Z"}};
    let odd = [doc! {"f": f64::NAN}, doc! {"f": f64::NEG_INFINITY}, doc! {"d": decimal("1E+100")}, doc! {"t": far}];
    let all = [doc! {"f": 1.5, "d": decimal("1.0"), "t": at}].into_iter().chain(odd);
    mongo.insert("c", all.zip(1..).map(|(it, id)| doc! {"_id": id, "more": &more}.into_iter().chain(it).collect()));
    let project = mongo.project(&(pipeline("", "fields: [f, d, t]") + "error_limit: unlimited"));

    let report = project.run().succeeded();

    let first = project.read("out.jsonl");
    assert_eq!(first, "{\"f\":1.5,\"d\":1.0,\"t\":\"2024-03-09T23:00:00Z\"}\n");
    let rejects = project.rejects(&report);
    let reasons = [r#"\"NaN\" to Float"#, r#"\"-Infinity\" to Float"#, "more than 38 digits", "to Timestamp"];
    assert_eq!(rejects.len(), reasons.len());
    rejects.iter().zip(reasons).for_each(|(reject, reason)| assert_has(&reject.to_string(), &[reason]));
    assert_eq!(rejects[0]["row"]["more"]["at"], json!({"$date": "2024-03-09T23:00:00Z"}));

    let mended = pipeline("", "fields: [f:Text, d:Text, t:Json, more.at, more.like]") + "timezone: Asia/Shanghai";
    project.replay(&report, &mended).succeeded();

    let more = r#""at":"2024-03-10T07:00:00+08:00","like":{"$date":"2024-03-09T00:00:00Z"}"#;
    let rows = [
        r#""f":"NaN","d":null,"t":null"#,
        r#""f":"-Infinity","d":null,"t":null"#,
        r#""f":null,"d":"1E+100","t":null"#,
        r#""f":null,"d":null,"t":{"$date":{"$numberLong":"253402300800000"}}"#,
    ];
    assert_eq!(project.read("out.jsonl"), first + &rows.map(|row| format!("{{{row},{more}}}\n")).concat());
}

#[test]
fn a_document_that_cannot_be_read_costs_only_itself() {
    let mongo = Mongo::new();
    let mut bytes = rawdoc! {"_id": 1, "name": "~"}.into_bytes();
    *bytes.iter_mut().find(|byte| **byte == b'~').unwrap() = 0xff;
    mongo.insert_raw("c", [RawDocumentBuf::from_bytes(bytes).unwrap(), rawdoc! {"_id": 3}]);
    mongo.insert("c", [doc! {"_id": 2, "deep": (0..140).fold(doc! {}, |inner, _| doc! {"a": inner})}]);
    let project = mongo.project(&(pipeline("", "") + "error_limit: unlimited"));

    let report = project.run().succeeded();

    assert_eq!(project.read("out.jsonl"), "{\"_id\":3}\n");
    let rejects = project.rejects(&report);
    assert_has(&rejects[0].to_string(), &["cannot be read", "UTF-8", r#""_id":1,"bson":"#]);
    assert_has(&rejects[1].to_string(), &["128 levels", r#""_id":2"#]);
}

#[test]
fn documents_can_be_the_rows_of_a_for_each() {
    let mongo = Mongo::new();
    mongo.insert("c", [2, 1].map(|id| doc! {"_id": object_id(id), "at": date("2024-03-09T08:05:00Z")}));
    let api = Api::serve(|request| Reply::json(json!([{"asked": request.query["q"]}])));
    let project = mongo.project(&format!(
        "source: {{http: {{url: '{}', query: {{q: '${{parent._id}} ${{parent.at}}'}}, \
         for_each: {{mongodb: {{connection: mongo, collection: c}}}}}}}}\nsinks: {{file: out.jsonl}}",
        api.url
    ));

    project.run().succeeded();

    assert_eq!(project.column("asked"), json!([1, 2].map(|id| format!("{id:024} 2024-03-09T08:05:00Z"))));
}
