//! URLs, passwords, TLS, and what is said when there is nothing to read from.

use std::net::TcpListener;
use std::time::{Duration, Instant};

use mongodb::bson::doc;

use super::pipeline;
use crate::harness::{Mongo, Project, assert_has, server};

fn with_one() -> Mongo {
    let mongo = Mongo::new();
    mongo.insert("c", [doc! {"_id": 1}]);
    mongo
}

/// All that a run says and keeps, and its rows. It must not have waited out the 20 seconds for a connection.
fn outcome(url: &str) -> String {
    let project = Project::of(&pipeline("", "")).env("WEIR_CONNECTION_MONGO", url);
    project.shell(&format!("cp {}/*ca.pem .", server("WEIR_TEST_CERTIFICATES")));
    let began = Instant::now();
    let ran =
        project.shell("mkdir elsewhere; cd elsewhere; weir run ../p.yaml 2>&1; cat ../out.jsonl; grep -ra pa55 .home");
    assert!(began.elapsed() < Duration::from_secs(19), "{}", ran.stdout);
    ran.stdout
}

#[test]
fn a_user_needs_only_to_find_and_a_password_is_never_shown() {
    let mongo = with_one();
    let place = mongo.url.split(['@', '?']).nth(1).unwrap();
    let resource = doc! {"db": place.split_once('/').unwrap().1, "collection": "c"};
    mongo.command(
        doc! {"createRole": "finder", "privileges": [{"resource": resource, "actions": ["find"]}], "roles": []},
    );
    mongo.command(doc! {"createUser": "etl", "pwd": "pa55/:#@", "roles": ["finder"]});
    mongo.command(doc! {"createUser": "guest", "pwd": "pa55", "roles": []});
    for (credentials, settings, expected) in [
        ("etl:pa55/:#%40@", "", r#"{"_id":1}"#),
        ("etl:pa55@", "", "check the user and the password"),
        ("guest:pa55@", "", "not authorized"),
        ("", "", "not authorized"),
        ("etl:pa55@", "?tlsCertificateKeyFilePasword=pa55", "`tlsCertificateKeyFilePasword` is no setting"),
        ("etl:pa55@", "?replicaSet=other", "no server belongs to the replica set"),
        (
            "etl:pa55/:#%40@",
            "?retryWrites=true&w=majority&appName=a%26b&readPreference=secondaryPreferred",
            r#"{"_id":1}"#,
        ),
    ] {
        let outcome = outcome(&format!("mongodb://{credentials}{place}{settings}"));
        assert_has(&outcome, &[expected]);
        assert!(!outcome.contains("pa55"), "{outcome}");
    }
}

#[test]
fn a_server_that_refuses_or_is_silent_is_reported_soon() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let url = format!("mongodb://etl:pa55@{address}/shop");
    let shown = format!("cannot connect to mongodb://etl:***@{address}/shop");
    assert_has(&outcome(&format!("{url}?connectTimeoutMS=300")), &[&shown, "timed out"]);
    drop(listener);
    assert_has(&outcome(&url), &[&shown, "Connection refused"]);
}

#[test]
fn tls_is_verified() {
    let mongo = with_one();
    let pem = std::fs::read_to_string(server("WEIR_TEST_CERTIFICATES") + "/ca.pem").unwrap();
    let (read, untrusted) = (r#"{"_id":1}"#, "not signed by a trusted authority");
    for (host, settings, expected) in [
        ("localhost", "tlsCAFile=ca.pem", read),
        ("localhost", &format!("tlsCAFile={}", pem.replace('\n', "%0A")), read),
        ("localhost", "tls=true", untrusted),
        ("localhost", "tlsCAFile=other-ca.pem", untrusted),
        ("localhost", "tlsCAFile=lost.pem", "lost.pem: No such file"),
        ("127.0.0.1", "tlsCAFile=ca.pem", "not valid for name"),
        ("127.0.0.1", "tls=true&tlsAllowInvalidCertificates=true", read),
    ] {
        assert_has(&outcome(&format!("{}&{settings}", mongo.url.replace("127.0.0.1", host))), &[expected]);
    }
}

#[test]
fn a_missing_collection_is_an_error_and_an_empty_one_is_not() {
    let mongo = Mongo::new();
    let project = mongo.project(&pipeline("", "").replace("collection: c", "collection: order"));
    project.run().failed_with(&["collection `order`", "has no such collection", "nor any other"]);
    mongo.command(doc! {"create": "orders"});
    project.run().failed_with(&["did you mean `orders`?"]);
    mongo.command(doc! {"create": "order"});
    assert_eq!(project.run().succeeded()["read"], 0);
}

#[test]
fn a_stored_connection_is_checked_and_previewed() {
    let mongo = with_one();
    let project = Project::of(&pipeline("", ""));
    assert_eq!(project.shell(&format!("weir connection set mongo '{}'", mongo.url)).status, Some(0));

    assert_eq!(project.shell("weir preview p.yaml --json").stdout, "{\"_id\":1}\n");
    assert_eq!(project.shell("weir check --connect p.yaml").status, Some(0));
    project.write("p.yaml", &(pipeline("", "") + "steps: {filter: id > 0}"));
    assert_has(&project.shell("weir check --connect p.yaml").stderr, &["`id`", "did you mean `_id`?"]);
}
