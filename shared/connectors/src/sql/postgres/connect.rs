//! Opens a connection, and classes PostgreSQL's errors.

use std::error::Error as _;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{WebPkiSupportedAlgorithms, aws_lc_rs, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, SignatureScheme};
use tokio_postgres::config::Host;
use tokio_postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;
use weir_core::error::root_cause;
use weir_core::limits::CONNECT_WAIT;
use weir_core::redact::Secret;
use weir_core::wording::not_available;
use weir_core::{Class, Error, Result};

pub async fn connect(url: &Secret) -> Result<Client> {
    let mut config =
        parse(url.expose()).map_err(|cause| Error::fail(format!("the PostgreSQL URL is not usable: {cause}")))?;
    if config.get_application_name().is_none() {
        config.application_name("weir");
    }
    // A server that vanishes without closing the connection would otherwise be waited on for two hours.
    config.keepalives_idle(CONNECT_WAIT).keepalives_interval(CONNECT_WAIT).keepalives_retries(3);
    let wait = config.get_connect_timeout().copied().unwrap_or(CONNECT_WAIT);
    let connected = match tokio::time::timeout(wait, config.connect(tls()?)).await {
        Ok(connected) => connected.map_err(classify),
        Err(_) => Err(Error::retry(format!("no answer within {wait:?}"))),
    };
    let (client, connection) =
        connected.map_err(|error| error.at(format_args!("cannot connect to {}", label(&config))))?;
    // When it fails, so does the client's next call, which is where that is dealt with.
    tokio::spawn(connection);
    Ok(client)
}

/// Asks the server to give up the statement under way. If that is lost, its lock timeout does the same later.
pub fn cancel(client: &Client) {
    if let (Ok(runtime), Ok(tls), token) = (tokio::runtime::Handle::try_current(), tls(), client.cancel_token()) {
        runtime.spawn(async move { token.cancel_query(tls).await });
    }
}

fn parse(url: &str) -> Result<Config, String> {
    // Part of such a password would be taken for the host, and so be shown in messages.
    if url.split('?').next().unwrap_or_default().matches('@').count() > 1 {
        return Err("an `@` in the user or password must be written %40".into());
    }
    if url.contains("sslmode=verify-") || url.contains("sslrootcert=") {
        let refusal = not_available("checking the server's certificate");
        return Err(format!("{refusal}; `sslmode=require` encrypts without that check"));
    }
    url.parse().map_err(|error| root_cause(&error))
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
        let is_dropped = error.is_closed() || error.source().is_some_and(|cause| cause.is::<std::io::Error>());
        return Error::new(if is_dropped { Class::Retry } else { Class::Fail }, root_cause(&error));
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

fn tls() -> Result<MakeRustlsConnect> {
    let provider = aws_lc_rs::default_provider();
    let verifier = Arc::new(AnyCertificate(provider.signature_verification_algorithms));
    let config = ClientConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()
        .map_err(Error::fail)?;
    Ok(MakeRustlsConnect::new(config.dangerous().with_custom_certificate_verifier(verifier).with_no_client_auth()))
}

/// `sslmode=prefer` and `require` encrypt without checking whose certificate it is, as they do in libpq.
#[derive(Debug)]
struct AnyCertificate(WebPkiSupportedAlgorithms);

impl ServerCertVerifier for AnyCertificate {
    fn verify_server_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.0)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}
