use mongodb::bson::{DateTime, Decimal128, doc};
use serde_json::json;

use super::geocoding::{amap, knowing};
use crate::harness::{Api, Database, Mongo, Project, Reply, in_repository};

fn with_examples(project: Project) -> Project {
    project.shell(&format!("cp '{}'/*.* .", in_repository("examples/scripts").display()));
    project
}

#[test]
fn each_has_a_test() {
    let all = "back-up-table.yaml crawl-licences.yaml flatten-orders.yaml geocode-stores.yaml\n";
    assert_eq!(with_examples(Project::new()).shell("echo *.yaml").stdout, all);
}

#[test]
fn the_crawler_follows_pages_and_their_details() {
    let register = Api::serve(|request| {
        Reply::json(match &*request.target {
            "/licences?page=1" => json!([{"no": "A/1", "issued": "2024-03-09"}]),
            "/licences?page=2" => json!([{"no": "B", "issued": "2024/4/1"}]),
            "/holders?licence=A%2F1" => json!([{"name": "王芳", "share": 33.335}, {"name": "李明", "share": 10}]),
            _ => json!([]),
        })
    });
    let project = with_examples(Project::new());

    project.shell(&format!("weir run crawl-licences.yaml -p register={} --json", register.url)).succeeded();

    project.write(
        "p.yaml",
        "{source: {sql: {connection: 'sqlite:out/licences.db', table: licences}}, sinks: [file: out.csv]}",
    );
    project.run().succeeded();
    assert_eq!(
        project.read("out.csv"),
        "number,issued,holders,largest_share\nA/1,2024-03-09,王芳; 李明,33.34\nB,2024-04-01,\"\",\n"
    );
}

#[test]
fn the_backup_is_made_once_and_not_by_a_preview() {
    let warehouse = Database::postgres();
    warehouse.sql("CREATE TABLE orders AS SELECT generate_series(1, 3) AS id");
    let project = with_examples(Project::new().env("WEIR_CONNECTION_WAREHOUSE", &warehouse.url));
    let copies = || warehouse.sql("SELECT tablename FROM pg_tables WHERE tablename LIKE 'orders_2%'");
    assert_eq!((project.shell("weir preview back-up-table.yaml -p table=orders").status, copies()), (Some(0), vec![]));

    for _ in 0..2 {
        project.shell("weir run back-up-table.yaml -p table=orders --json").succeeded();
    }

    let noted: Vec<_> = copies().iter().map(|copy| format!("{copy}|3")).collect();
    assert_eq!(warehouse.sql("SELECT * FROM backups ORDER BY 1"), noted);
}

#[test]
fn open_stores_get_a_position() {
    let (warehouse, amap) = (Database::postgres(), amap());
    warehouse.sql(
        "CREATE TABLE stores (id int PRIMARY KEY, name text, city text, address text, closed_on date, lng float8, lat float8);
         INSERT INTO stores VALUES (1, '', '武汉', '中山路31号', NULL, NULL, NULL), (2, '2号', NULL, '?', NULL, NULL, NULL),
         (3, '', NULL, '3号', '2020-01-01', NULL, NULL), (4, '', NULL, '4号', NULL, 1, 2)",
    );
    let project = with_examples(knowing(Project::new(), &amap).env("WEIR_CONNECTION_WAREHOUSE", &warehouse.url));

    project.shell("weir run geocode-stores.yaml --json").succeeded();

    assert_eq!(
        project.read("out/stores.csv"),
        "id,lng,lat\n1,114.310000,30.500000\n2,114.200000,30.500000\n3,,\n4,1.000000,2.000000\n"
    );
    let first = amap.requests().into_iter().find(|request| request.query.contains_key("city")).unwrap();
    assert_eq!([&first.query["city"], &first.query["address"]], ["武汉", "湖北省中山路31号"]);
}

#[test]
fn mongodb_orders_become_a_row_for_each_item() {
    let (shop, price) = (Mongo::new(), "19.90".parse::<Decimal128>().unwrap());
    let items = [
        doc! {"sku": "T1", "price": price, "options": {"size": {"eu": 40}, "colour": "red"}},
        doc! {"sku": "M2", "price": 5},
    ];
    let placed = DateTime::from_millis(1_709_971_500_250);
    shop.insert(
        "orders",
        [doc! {"_id": 1, "status": "paid", "placedAt": placed, "items": items.to_vec()}, doc! {"_id": 2}],
    );
    let project = with_examples(Project::new().env("WEIR_CONNECTION_SHOP", &shop.url));

    project.shell("weir run flatten-orders.yaml --json").succeeded();

    assert_eq!(
        project.read("out/items.csv"),
        "order_id,placed_at,sku,price,options\n\
         1,2024-03-09T08:05:00.25Z,T1,19.90,size.eu=40 colour=red\n1,2024-03-09T08:05:00.25Z,M2,5.00,\n"
    );
}
