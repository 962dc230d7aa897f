//! An empty database for one test. It is read with its own client, not with weir's code.

use std::process::Command;
use std::time::{Duration, Instant};

use rusqlite::types::ValueRef;
use tempfile::TempDir;

pub struct Database {
    pub url: String,
    /// Where a SQLite file is.
    folder: Option<TempDir>,
}

impl Database {
    pub fn postgres() -> Self {
        let (server, name) = (super::server("WEIR_TEST_POSTGRES"), format!("test_{:x}", fastrand::u64(..)));
        psql(&format!("{server}/postgres"), &format!("CREATE DATABASE {name}")).unwrap();
        Self { url: format!("{server}/{name}"), folder: None }
    }

    pub fn sqlite() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { url: format!("sqlite:{}/test.db", folder.path().display()), folder: Some(folder) }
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
        match &self.folder {
            None => psql(&self.url, sql),
            Some(folder) => sqlite(&folder.path().join("test.db"), sql).map_err(|error| error.to_string()),
        }
    }
}

fn psql(url: &str, sql: &str) -> Result<Vec<String>, String> {
    let output = Command::new("psql")
        .args([url, "-XAtq", "--pset=null=NULL", "--command", sql])
        .envs([("PGTZ", "UTC"), ("PGCLIENTENCODING", "UTF8")])
        .output()
        .expect("psql is not installed: run this under tests/run");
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
