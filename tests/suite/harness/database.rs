//! An empty database for one test. It is read with its own client, not with weir's code.

use std::process::Command;
use std::time::{Duration, Instant};

use rusqlite::types::ValueRef;
use tempfile::TempDir;
use weir_core::sql::Flavor;

use super::Project;

pub struct Database {
    pub url: String,
    pub flavor: Flavor,
    /// Where a SQLite file is.
    _folder: Option<TempDir>,
}

/// Makes a test of each function for each database. `$database` is a constructor of [`Database`].
macro_rules! on_databases {
    ([$($database:ident),*]: $tests:tt) => {
        $(crate::harness::on_databases!($database $tests);)*
    };
    ($database:ident [$($test:ident),* $(,)?]) => {
        mod $database {
            $(#[test] fn $test() { super::$test(&crate::harness::Database::$database()) })*
        }
    };
    ($($test:ident),* $(,)?) => {
        crate::harness::on_databases!([postgres, pgbouncer, mysql, sqlite]: [$($test),*]);
    };
}
pub(crate) use on_databases;

impl Database {
    pub fn postgres() -> Self {
        Self::on_server("WEIR_TEST_POSTGRES", Flavor::Postgres, "postgres")
    }

    /// PostgreSQL, through a pooler in transaction mode.
    pub fn pgbouncer() -> Self {
        Self::on_server("WEIR_TEST_PGBOUNCER", Flavor::Postgres, "postgres")
    }

    pub fn mysql() -> Self {
        Self::on_server("WEIR_TEST_MYSQL", Flavor::MySql, "mysql")
    }

    pub fn sqlite() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self {
            url: format!("sqlite:{}/test.db", folder.path().display()),
            flavor: Flavor::Sqlite,
            _folder: Some(folder),
        }
    }

    fn on_server(variable: &str, flavor: Flavor, first: &str) -> Self {
        let (server, name) = (super::server(variable), format!("test_{:x}", fastrand::u64(..)));
        let this = Self { url: format!("{server}/{first}"), flavor, _folder: None };
        this.sql(&format!("CREATE DATABASE {name}"));
        Self { url: format!("{server}/{name}"), ..this }
    }

    /// A project with this pipeline, in which `db` is this database.
    pub fn project(&self, pipeline: &str) -> Project {
        Project::of(pipeline).env("WEIR_CONNECTION_DB", &self.url)
    }

    /// A query that gives the numbers from 1 to `count`, as `n`.
    pub fn numbers(count: usize) -> String {
        let digits = "(SELECT 0 AS d UNION SELECT 1 UNION SELECT 2 UNION SELECT 3 UNION SELECT 4 \
                      UNION SELECT 5 UNION SELECT 6 UNION SELECT 7 UNION SELECT 8 UNION SELECT 9)";
        let places = 0..=(count - 1).max(1).ilog10();
        let sum: String = places.clone().map(|place| format!(" + p{place}.d * {}", 10_u32.pow(place))).collect();
        let tables: Vec<_> = places.map(|place| format!("{digits} p{place}")).collect();
        format!("(SELECT 1{sum} AS n FROM {} WHERE 1{sum} <= {count}) numbers", tables.join(", "))
    }

    /// Runs statements, and gives the last one's rows, with `|` between the cells.
    #[track_caller]
    pub fn sql(&self, sql: &str) -> Vec<String> {
        self.try_sql(sql).unwrap()
    }

    /// Waits until the query gives this one row.
    pub fn wait_for(&self, sql: &str, row: &str) {
        let began = Instant::now();
        while let found = self.try_sql(sql)
            && !found.as_ref().is_ok_and(|rows| rows == &[row])
        {
            assert!(began.elapsed() < Duration::from_secs(60), "`{sql}` still gives {found:?}");
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    fn try_sql(&self, sql: &str) -> Result<Vec<String>, String> {
        match self.flavor {
            Flavor::Postgres => psql(&self.url, sql),
            Flavor::MySql => mariadb(&self.url, sql),
            Flavor::Sqlite => sqlite(self.url["sqlite:".len()..].as_ref(), sql).map_err(|error| error.to_string()),
        }
    }
}

fn psql(url: &str, sql: &str) -> Result<Vec<String>, String> {
    let settings = [("PGTZ", "UTC"), ("PGCLIENTENCODING", "UTF8")];
    lines(Command::new("psql").args([url, "-XAtq", "--pset=null=NULL", "--command", sql]).envs(settings))
}

/// In a mode that reads the same SQL as the others.
fn mariadb(url: &str, sql: &str) -> Result<Vec<String>, String> {
    let parts: Vec<_> = url["mysql://".len()..].split([':', '@', '/', '?']).collect();
    let options = ["user", "password", "host", "port", "database"].iter().zip(parts);
    let mut client = Command::new("mariadb");
    client.args(["--no-defaults", "-BNr", "--default-character-set=utf8mb4"]);
    client.args(options.map(|(name, value)| format!("--{name}={value}")));
    client.arg(format!("--execute=SET sql_mode = 'ANSI_QUOTES,PIPES_AS_CONCAT', time_zone = '+00:00'; {sql}"));
    Ok(lines(&mut client)?.iter().map(|row| row.replace('\t', "|")).collect())
}

fn lines(client: &mut Command) -> Result<Vec<String>, String> {
    let output = client.output().expect("the database's client is not installed: run this under tests/run");
    let [rows, error] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    if output.status.success() { Ok(rows.lines().map(str::to_owned).collect()) } else { Err(error) }
}

fn sqlite(file: &std::path::Path, sql: &str) -> rusqlite::Result<Vec<String>> {
    let connection = rusqlite::Connection::open(file)?;
    if !sql.starts_with("SELECT") {
        return connection.execute_batch(sql).map(|()| Vec::new());
    }
    let cell = |value: ValueRef<'_>| match value {
        ValueRef::Null => "NULL".into(),
        ValueRef::Integer(number) => number.to_string(),
        ValueRef::Real(number) => number.to_string(),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => String::from_utf8_lossy(bytes).into_owned(),
    };
    let mut query = connection.prepare(sql)?;
    let columns = 0..query.column_count();
    let line = |row: &rusqlite::Row<'_>| columns.clone().map(|at| cell(row.get_ref_unwrap(at))).collect::<Vec<_>>();
    query.query_map([], |row| Ok(line(row).join("|")))?.collect()
}
