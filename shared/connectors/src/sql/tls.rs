//! What a URL asks of TLS. PostgreSQL's words and MySQL's both do for either.

use rustls::CertificateError;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use weir_core::plan::Server;
use weir_core::{Error, Result};

use crate::reach;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mode {
    Disable,
    /// Encrypts if the server can.
    Prefer,
    /// Encrypts, whoever the server is.
    Require,
    /// A trusted authority has signed the server's certificate.
    VerifyCa,
    /// And it is for the host in the URL.
    VerifyFull,
}

pub struct Tls {
    pub mode: Mode,
    /// Empty unless `mode` verifies.
    pub authorities: Vec<CertificateDer<'static>>,
    pub identity: Option<Identity>,
}

/// The client's own certificates and key, in PEM form.
pub struct Identity {
    pub chain: Vec<u8>,
    pub key: Vec<u8>,
}

impl Tls {
    pub fn take(server: &mut Server) -> Result<Self> {
        let mode = server.take("sslmode").map(|word| parse_mode(&word)).transpose()?;
        let file = server.take("sslrootcert").or(server.take("sslca"));
        // Whoever names an authority means it to be checked. A public one signs for anybody, so it needs the name too.
        let mode = match (mode.unwrap_or(Mode::Prefer), file.as_deref()) {
            (Mode::Disable, _) => Mode::Disable,
            (Mode::VerifyCa, None) | (_, Some("system")) => Mode::VerifyFull,
            (mode, Some(_)) => mode.max(Mode::VerifyCa),
            (mode, None) => mode,
        };
        let authorities = match file.as_deref() {
            _ if mode < Mode::VerifyCa => Vec::new(),
            None | Some("system") => rustls_native_certs::load_native_certs().certs,
            Some(file) => read_pem(server, file)?.1,
        };
        let identity = match [server.take("sslcert"), server.take("sslkey")] {
            [Some(chain), Some(key)] => Some(Identity {
                chain: read_pem::<CertificateDer>(server, &chain)?.0,
                key: read_pem::<PrivateKeyDer>(server, &key)?.0,
            }),
            [None, None] => None,
            _ => return Err(Error::fail("a client's certificate needs both `sslcert` and `sslkey`")),
        };
        Ok(Self { mode, authorities, identity })
    }
}

fn parse_mode(word: &str) -> Result<Mode> {
    Ok(match word.to_lowercase().replace('_', "-").as_str() {
        "disable" | "disabled" => Mode::Disable,
        "allow" | "prefer" | "preferred" => Mode::Prefer,
        "require" | "required" => Mode::Require,
        "verify-ca" => Mode::VerifyCa,
        "verify-full" | "verify-identity" => Mode::VerifyFull,
        _ => return Err(Error::fail("`sslmode` must be disable, prefer, require, verify-ca or verify-full")),
    })
}

/// The PEM text, and what it has of this kind. `written` is a path or, as a function has no files, the text itself.
fn read_pem<T: PemObject>(server: &Server, written: &str) -> Result<(Vec<u8>, Vec<T>)> {
    let (place, bytes) = if written.contains("-----BEGIN") {
        ("the PEM text in it".into(), Ok(written.into()))
    } else {
        let local = server.folder.locate_certificate(written).map_err(Error::fail)?;
        (local.path.display().to_string(), reach(&local).and_then(std::fs::read))
    };
    let unusable = |cause: &dyn std::fmt::Display| Error::fail(format!("cannot read {place}: {cause}"));
    let bytes = bytes.map_err(|error| unusable(&error))?;
    match T::pem_slice_iter(&bytes).collect::<Result<Vec<_>, _>>().map_err(|error| unusable(&error))? {
        found if found.is_empty() => Err(unusable(&"it has no certificate or key of that kind in PEM form")),
        found => Ok((bytes, found)),
    }
}

/// What went wrong in TLS, if that is what did.
pub fn failure(error: &std::io::Error) -> Option<&rustls::Error> {
    error.get_ref()?.downcast_ref()
}

/// It will go wrong again, so it is not retried.
pub fn refusal(error: &rustls::Error) -> Error {
    Error::fail(match error {
        rustls::Error::InvalidCertificate(CertificateError::UnknownIssuer) => {
            "the server's certificate is not signed by a trusted authority; `sslrootcert=FILE` names one".into()
        }
        rustls::Error::InvalidCertificate(cause) if cause.to_string().contains("UnsupportedCertVersion") => {
            "the server's certificate is of X.509 version 1; issue it again, with a subjectAltName".into()
        }
        rustls::Error::InvalidCertificate(cause) => format!("the server's certificate is refused: {cause}"),
        _ => format!("TLS failed: {error}"),
    })
}
