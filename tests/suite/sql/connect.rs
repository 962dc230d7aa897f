//! TLS and passwords.

use weir_core::sql::Flavor;

use crate::harness::{Database, Project, assert_has, on_databases, server};

on_databases!([postgres, mysql]: [tls_is_as_strict_as_the_url_asks, a_wrong_password_is_reported_and_not_shown]);

/// With the test servers' certificates beside the pipeline.
fn project(url: &str, query: &str) -> Project {
    let project = Project::of(&format!("source: {{sql: {{connection: '{url}', query: \"{query}\"}}}}"));
    project.shell(&format!("cp {0}/*.pem {0}/client.key .", server("WEIR_TEST_CERTIFICATES")));
    project
}

fn tls_is_as_strict_as_the_url_asks(database: &Database) {
    let query = match database.flavor {
        Flavor::Postgres => "SELECT ssl::int AS tls FROM pg_stat_ssl WHERE pid = pg_backend_pid()",
        _ => {
            "SELECT variable_value <> '' AS tls FROM performance_schema.session_status WHERE variable_name = 'ssl_cipher'"
        }
    };
    let (encrypted, untrusted) = (r#"{"tls":1}"#, "not signed by a trusted authority");
    for (host, settings, outcome) in [
        ("127.0.0.1", "", encrypted),
        ("127.0.0.1", "sslmode=disable", r#"{"tls":0}"#),
        ("127.0.0.1", "sslmode=require", encrypted),
        ("127.0.0.1", "sslmode=require&sslrootcert=other-ca.pem", untrusted),
        ("127.0.0.1", "sslmode=verify-ca&sslrootcert=ca.pem", encrypted),
        ("127.0.0.1", "sslmode=verify-full&sslrootcert=ca.pem", "not valid for name \"127.0.0.1\""),
        ("localhost", "sslmode=verify-full&sslrootcert=ca.pem", encrypted),
        ("localhost", "ssl-mode=VERIFY_IDENTITY&ssl-ca=ca.pem", encrypted),
        ("localhost", "sslmode=verify-full&sslrootcert=other-ca.pem", untrusted),
        ("localhost", "sslmode=verify-full", untrusted),
        ("localhost", "sslmode=verify-full&sslrootcert=lost.pem", "lost.pem"),
        ("localhost", "sslmode=verify-full&sslrootcert=p.yaml", "PEM"),
        ("localhost", "sslmode=verify", "`sslmode` must be"),
        ("localhost", "sslmood=require", "`sslmood`"),
    ] {
        let url = format!("{}?{settings}", database.url.replace("127.0.0.1", host));
        let ran = project(&url, query).shell("mkdir elsewhere; cd elsewhere; weir preview ../p.yaml --json");
        assert_has(&format!("{settings}: {}{}", ran.stdout, ran.stderr), &[outcome]);
    }
}

#[test]
fn a_client_can_show_a_certificate() {
    let (postgres, mysql) = (Database::postgres(), Database::mysql());
    postgres.sql("CREATE ROLE certified LOGIN");
    mysql.sql("CREATE USER certified REQUIRE X509; GRANT SELECT ON *.* TO certified");
    for database in [postgres, mysql] {
        let (scheme, place) = (database.url.split(':').next().unwrap(), database.url.split_once('@').unwrap().1);
        let with = |settings| {
            project(&format!("{scheme}://certified@{place}?sslmode=require{settings}"), "SELECT 1 AS n").run()
        };
        with("&sslcert=client.pem&sslkey=client.key").succeeded();
        with("").failed_with(&["cannot connect"]);
    }
}

fn a_wrong_password_is_reported_and_not_shown(database: &Database) {
    let (user, place) = database.url.split_once('@').unwrap();
    let url = format!("{}:wr0ng/?#%40x@{place}", user.rsplit_once(':').unwrap().0);
    let sql = format!("{{connection: '{url}', table: t}}");
    for pipeline in [
        format!("source: {{sql: {sql}}}"),
        format!("source: {{rows: [1]}}\nsinks: {{sql: {sql}}}"),
        format!("source: {{rows: [1]}}\nsteps: [lookup: {}, match: {{a: 1}}, take: b}}]", sql.trim_end_matches('}')),
    ] {
        let project = Project::of(&pipeline);

        let ran = project.run();

        let refusal = if database.flavor == Flavor::MySql { "Access denied" } else { "password authentication failed" };
        assert_eq!(ran.failed_with(&["127.0.0.1", refusal])["can_continue"], false);
        let shown = project.shell("weir check --connect p.yaml; weir preview p.yaml; grep -rl wr0ng .home");
        assert!(![ran.stdout, ran.stderr, shown.stderr].concat().contains("wr0ng") && !shown.stdout.contains(".home"));
    }
}
