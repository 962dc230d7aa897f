//! Opens a connection, and classes PostgreSQL's errors.

use std::error::Error as _;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use tokio::task::AbortHandle;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;
use weir_core::error::root_cause;
use weir_core::limits::CONNECT_WAIT;
use weir_core::plan::Server;
use weir_core::{Class, Error, Result};

use super::verify::client_config;
use crate::sql::dialect::quote;
use crate::sql::tls::{self, Mode, Tls};
use crate::sql::within;

/// A server that sorts, or waits for a lock, does not otherwise notice. It needs version 14, and not Windows.
/// A request to cancel would do too, but the way the driver sends one crashes PgBouncer 1.18.
const WATCH: &str = "SELECT set_config('client_connection_check_interval', '250', true);";

pub struct Session {
    pub client: Client,
    /// In a transaction.
    pub is_busy: bool,
    /// The setting that makes the server look out for a client that has gone, if it has that.
    watch: &'static str,
    /// The schema that comes first in its transactions, if not the server's choice.
    pub schema: Option<String>,
    /// The driver's own prepared statements are gone, so it can learn of no more types.
    pub is_spent: bool,
    socket: AbortHandle,
}

impl Session {
    pub async fn open(server: &Server) -> Result<Self> {
        let (mut config, tls) = parse(server).map_err(|error| error.at("the PostgreSQL URL is not usable"))?;
        if config.get_application_name().is_none() {
            config.application_name("weir");
        }
        // A server that vanishes without closing the connection would otherwise be waited on for two hours.
        config.keepalives_idle(CONNECT_WAIT).keepalives_interval(CONNECT_WAIT).keepalives_retries(3);
        let wait = config.get_connect_timeout().copied().unwrap_or(CONNECT_WAIT);
        let connecting = async { config.connect(tls).await.map_err(classify) };
        let (client, connection) = within(wait, label(&config), connecting).await?;
        // When it fails, so does the client's next call, which is where that is dealt with.
        let socket = tokio::spawn(connection).abort_handle();
        let watch = if client.batch_execute(WATCH).await.is_ok() { WATCH } else { "" };
        Ok(Self { client, is_busy: false, watch, schema: None, is_spent: false, socket })
    }

    /// The statements that begin a transaction of this kind.
    pub fn begin(&self, kind: &str) -> String {
        let schema = self.schema.as_deref().map(|it| format!("SET LOCAL search_path = {}, public;", quote(it)));
        format!("BEGIN {kind}; {}{}", self.watch, schema.unwrap_or_default())
    }
}

impl Drop for Session {
    /// The driver would read a result to its end before it closed the socket.
    fn drop(&mut self) {
        if self.is_busy {
            self.socket.abort();
        }
    }
}

fn parse(server: &Server) -> Result<(Config, MakeRustlsConnect)> {
    let mut server = server.clone();
    let tls = Tls::take(&mut server)?;
    let encoded = |text| utf8_percent_encode(text, NON_ALPHANUMERIC);
    let settings: Vec<_> =
        server.settings.iter().map(|it| format!("{}={}", it.name, encoded(it.value.expose()))).collect();
    let url = format!("postgresql://{}?{}", server.place, settings.join("&"));
    let mut config: Config = url.parse().map_err(|error| Error::fail(root_cause(&error)))?;
    if !server.user.is_empty() {
        config.user(&server.user);
    }
    if let Some(password) = &server.password {
        config.password(password.expose());
    }
    config.ssl_mode(match tls.mode {
        Mode::Disable => SslMode::Disable,
        Mode::Prefer => SslMode::Prefer,
        _ => SslMode::Require,
    });
    Ok((config, MakeRustlsConnect::new(client_config(tls).map_err(|error| tls::refusal(&error))?)))
}

fn label(config: &Config) -> String {
    let host = match config.get_hosts().first() {
        Some(Host::Tcp(host)) => host.as_str(),
        _ => "a local socket",
    };
    let (port, database) = (config.get_ports().first().unwrap_or(&5432), config.get_dbname().unwrap_or_default());
    format!("PostgreSQL at {host}:{port}/{database}")
}

/// By the classes of SQLSTATE, in PostgreSQL's appendix "Error Codes".
pub fn classify(error: tokio_postgres::Error) -> Error {
    let Some(refusal) = error.as_db_error() else {
        let io = error.source().and_then(|cause| cause.downcast_ref::<std::io::Error>());
        let class = if error.is_closed() || io.is_some() { Class::Retry } else { Class::Fail };
        return io.and_then(tls::failure).map_or_else(|| Error::new(class, root_cause(&error)), tls::refusal);
    };
    let code = refusal.code().code();
    let class = match (code.get(..2).unwrap_or_default(), code) {
        // Bad data, a broken constraint, a view's check, an exception in a trigger, a value too large to index.
        ("22" | "23" | "44" | "P0", _) | (_, "54000") => Class::Reject,
        // A lost connection, a deadlock, no resources, a shutdown, a lock or idle timeout, a standby in a failover.
        ("08" | "40" | "53", _) | (_, "57P01" | "57P02" | "57P03" | "55P03" | "25P03" | "25006") => Class::Retry,
        _ => Class::Fail,
    };
    Error::new(class, [Some(refusal.message()), refusal.detail()].into_iter().flatten().collect::<Vec<_>>().join(". "))
}
