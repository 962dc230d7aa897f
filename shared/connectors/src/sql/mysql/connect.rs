//! Opens a connection, and classes MySQL's errors.

use std::ops::{Deref, DerefMut};
use std::time::Duration;

use futures_util::FutureExt;
use mysql_async::{ClientIdentity, Conn, DriverError, IoError, OptsBuilder, SslOpts, TlsError};
use rustls::CertificateError;
use url::Url;
use weir_core::error::root_cause;
use weir_core::limits::CONNECT_WAIT;
use weir_core::plan::Server;
use weir_core::{Class, Error, Result};

use crate::sql::tls::{self, Mode, Tls};
use crate::sql::within;

pub struct Session(Option<Conn>);

impl Deref for Session {
    type Target = Conn;

    fn deref(&self) -> &Conn {
        self.0.as_ref().expect("a session has its connection until it is dropped")
    }
}

impl DerefMut for Session {
    fn deref_mut(&mut self) -> &mut Conn {
        self.0.as_mut().expect("a session has its connection until it is dropped")
    }
}

impl Drop for Session {
    /// Left to itself, the driver would read a result to its end before it closed the socket.
    fn drop(&mut self) {
        self.0.take().and_then(|connection| connection.disconnect().now_or_never());
    }
}

impl Session {
    pub async fn open(server: &Server) -> Result<Self> {
        let (options, tls, wait, label) = parse(server).map_err(|error| error.at("the MySQL URL is not usable"))?;
        let connecting = async { handshake(options, tls).await.map_err(classify) };
        within(wait, label, connecting).await.map(|connection| Self(Some(connection)))
    }
}

fn parse(server: &Server) -> Result<(OptsBuilder, Tls, Duration, String)> {
    let mut server = server.clone();
    let url = Url::parse(&format!("mysql://{}", server.place)).map_err(Error::fail)?;
    let (host, port) = (url.host_str().unwrap_or("localhost"), url.port().unwrap_or(3306));
    let database = server.database();
    let given = |text: &str| Some(text.to_owned()).filter(|text| !text.is_empty());
    let options = OptsBuilder::default()
        .ip_or_hostname(host.trim_matches(['[', ']']))
        .tcp_port(port)
        .user(given(&server.user))
        .pass(server.password.as_ref().map(|password| password.expose()))
        .db_name(given(&database))
        .socket(server.take("socket"))
        .prefer_socket(false)
        .tcp_keepalive(Some(CONNECT_WAIT));
    let wait = server.take("connecttimeout").map(|seconds| seconds.parse().map(Duration::from_secs)).transpose();
    let wait = wait.map_err(|_| Error::fail("`connect_timeout` must be a number of seconds"))?;
    let tls = Tls::take(&mut server)?;
    // weir always speaks UTF-8, whatever other clients of the same URL need.
    server.take("charset");
    match server.settings.first() {
        Some(other) => Err(Error::fail(format!("unknown option `{}`", other.name))),
        None => Ok((options, tls, wait.unwrap_or(CONNECT_WAIT), format!("MySQL at {host}:{port}/{database}"))),
    }
}

async fn handshake(options: OptsBuilder, Tls { mode, authorities, identity }: Tls) -> mysql_async::Result<Conn> {
    let identity = identity.map(|identity| ClientIdentity::new(identity.chain.into(), identity.key.into()));
    let secure = SslOpts::default()
        .with_danger_accept_invalid_certs(mode < Mode::VerifyCa)
        .with_disable_built_in_roots(mode >= Mode::VerifyCa)
        .with_root_certs(authorities.iter().map(|certificate| certificate.to_vec().into()).collect())
        .with_client_identity(identity);
    let connect = |secure: Option<SslOpts>| Conn::new(options.clone().ssl_opts(secure));
    match (connect((mode > Mode::Disable).then(|| secure.clone())).await, mode) {
        (Err(mysql_async::Error::Driver(DriverError::NoClientSslFlagFromServer)), Mode::Prefer) => connect(None).await,
        // The driver's own way to pass over the name does not work, so it is told to expect the one that it saw.
        (Err(error), Mode::VerifyCa) if let Some(name) = presented_name(&error) => {
            connect(Some(secure.with_danger_tls_hostname_override(Some(name)))).await
        }
        (connected, _) => connected,
    }
}

fn tls_failure(error: &mysql_async::Error) -> Option<&rustls::Error> {
    match error {
        mysql_async::Error::Io(IoError::Io(error)) => tls::failure(error),
        mysql_async::Error::Io(IoError::Tls(TlsError::Tls(error))) => Some(error),
        _ => None,
    }
}

/// rustls gives each as `DnsName("db.example")` or `IpAddress(10.0.0.1)`.
fn presented_name(error: &mysql_async::Error) -> Option<String> {
    let rustls::Error::InvalidCertificate(CertificateError::NotValidForNameContext { presented, .. }) =
        tls_failure(error)?
    else {
        return None;
    };
    Some(presented.first()?.split_once('(')?.1.trim_matches(['"', ')']).replace('*', "any"))
}

/// By the numbers and SQLSTATEs in the error references of MySQL and MariaDB.
pub fn classify(error: mysql_async::Error) -> Error {
    let refusal = match error {
        _ if let Some(failure) = tls_failure(&error) => return tls::refusal(failure),
        mysql_async::Error::Server(refusal) => refusal,
        mysql_async::Error::Io(IoError::Io(_)) | mysql_async::Error::Driver(DriverError::ConnectionClosed) => {
            return Error::retry(root_cause(&error));
        }
        mysql_async::Error::Driver(DriverError::LocalInfile(_)) => {
            return Error::fail("weir sends a server no file for LOAD DATA LOCAL INFILE; use the `file` source");
        }
        _ => return Error::fail(root_cause(&error)),
    };
    let class = match (refusal.state.get(..2).unwrap_or_default(), refusal.code) {
        // A name that is ambiguous is no fault of a row's, though its SQLSTATE says so.
        (_, 1052) => Class::Fail,
        // Bad data, a broken constraint, a view's check, a trigger's signal.
        ("22" | "23" | "44" | "45", _) | (_, 1118 | 1265 | 1364 | 1366 | 1369 | 3140 | 3819 | 4025) => Class::Reject,
        // No room, a shutdown, a lost connection, a lock timeout, a deadlock, a replica in a failover.
        (_, 1040 | 1053 | 1114 | 1158..=1161 | 1203 | 1205 | 1213 | 1290 | 1317 | 1836 | 1927 | 4031) => Class::Retry,
        _ => Class::Fail,
    };
    Error::new(class, refusal.message)
}
