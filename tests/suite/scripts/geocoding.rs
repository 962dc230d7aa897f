use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;

use super::{values, with_source};
use crate::harness::{Api, Database, Project, Reply, assert_has};

/// Amap's `/v3/geocode/geo`, which answers 200 also when it refuses. It places an address that ends in `N号` at
/// 114.N, and tells its first caller to slow down.
pub fn amap() -> Api {
    let is_first = AtomicBool::new(true);
    Api::serve(move |request| {
        let refusal = |info, code| Reply::json(json!({"status": "0", "info": info, "infocode": code}));
        let address = request.query.get("address").map_or("", String::as_str);
        let number = address.strip_suffix('号').and_then(|rest| rest.rsplit(|c: char| !c.is_ascii_digit()).next());
        match number {
            _ if request.path() != "/v3/geocode/geo" => refusal("SERVICE_NOT_AVAILABLE", "10002"),
            _ if request.query.get("key").is_none_or(|key| key != "am4p-key") => refusal("INVALID_USER_KEY", "10001"),
            _ if request.query.keys().any(|name| !["key", "address", "city"].contains(&&**name))
                || address.is_empty() =>
            {
                refusal("INVALID_PARAMS", "20000")
            }
            _ if is_first.swap(false, Ordering::SeqCst) => refusal("CUQPS_HAS_EXCEEDED_THE_LIMIT", "10021"),
            Some("999") => refusal("DAILY_QUERY_OVER_LIMIT", "10003"),
            None if address.contains('?') => refusal("ENGINE_RESPONSE_DATA_ERROR", "30001"),
            _ => {
                let places: Vec<_> =
                    number.iter().map(|it| json!({"street": [], "location": format!("114.{it},30.5")})).collect();
                let count = places.len().to_string();
                Reply::json(
                    json!({"status": "1", "info": "OK", "infocode": "10000", "count": count, "geocodes": places}),
                )
            }
        }
    })
}

pub fn knowing(project: Project, amap: &Api) -> Project {
    assert_eq!(project.shell(&format!("weir var set amap_url {}", amap.url)).status, Some(0));
    project.env("WEIR_SECRET_AMAP_KEY", "am4p-key")
}

#[test]
fn the_first_address_that_is_found_gives_the_position() {
    let addresses =
        "[{ address1: '中山路1号', address2: '2号' }, { address1: '?', address2: '无', address3: '3号' }, {}]";
    let asked = format!("...etl.transformLocations({{ addresses: {addresses} }})");
    let expected = json!([{"lng": 114.1, "lat": 30.5}, {"lng": 114.3, "lat": 30.5}, {"lng": null, "lat": null}]);
    assert_eq!(values(knowing(Project::new(), &amap()), "http", "", &asked), expected);
}

#[test]
fn what_cannot_work_is_named() {
    let amap = amap();
    let locate = |allow, options: &str| {
        with_source(
            knowing(Project::new(), &amap),
            allow,
            &format!("etl.transformLocations({{ addresses: [{{ address1: '1号' }}], {options} }})"),
        )
    };
    locate("", "").run().failed_with(&["needs `http`"]);
    locate("http", "geoserver: 'baidu'").run().failed_with(&["must be amap"]);
    locate("http", "").env("WEIR_SECRET_AMAP_KEY", "wrong").run().failed_with(&["INVALID_USER_KEY (10001)"]);
    assert_has(
        &locate("http", "precision: 3").run().succeeded()["warnings"].to_string(),
        &["`precision`", "no effect"],
    );
}

#[test]
fn a_table_is_filled_as_far_as_the_quota_goes_and_the_rest_another_day() {
    let (database, amap) = (Database::mysql(), amap());
    database.sql(&format!(
        "CREATE TABLE t (id int PRIMARY KEY, addr text CHARACTER SET utf8mb4, x decimal(9, 6), y decimal(9, 6));
         INSERT INTO t (id, addr) SELECT n, concat(n, '号') FROM {};
         UPDATE t SET addr = '999号' WHERE id = 110; UPDATE t SET addr = NULL WHERE id = 7",
        Database::numbers(120)
    ));
    let fill = "etl.transformDbTableLocations({ geotable: 'db/t', id: 'ID', address: 'addr', lng: 'x', lat: 'y', threadsCount: 4 })";
    let project = with_source(knowing(database.project(""), &amap), "http, db", fill);
    project.run().failed_with(&["DAILY_QUERY_OVER_LIMIT"]);
    assert_eq!(database.sql("SELECT count(x) FROM t"), ["99"]);

    database.sql("UPDATE t SET addr = '110号' WHERE id = 110");
    let asked = amap.requests().len();
    project.run().succeeded();

    assert_eq!(database.sql("SELECT count(x), min(x), max(y) FROM t"), ["119|114.100000|30.500000"]);
    assert_eq!(amap.requests().len() - asked, 20);
}
