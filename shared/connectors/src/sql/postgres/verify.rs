//! Checks a server's certificate as libpq does.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{
    WebPkiSupportedAlgorithms, aws_lc_rs, verify_tls12_signature, verify_tls13_signature_with_raw_key,
};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use x509_cert::Certificate;
use x509_cert::der::{Decode, Encode};
use x509_cert::ext::pkix::SubjectAltName;

use crate::sql::tls::{Identity, Mode, Tls};

pub fn client_config(Tls { mode, authorities, identity }: Tls) -> Result<ClientConfig, Error> {
    let (provider, mut roots) = (aws_lc_rs::default_provider(), RootCertStore::empty());
    roots.add_parsable_certificates(authorities.iter().cloned());
    let verifier = Verifier { mode, authorities, roots, algorithms: provider.signature_verification_algorithms };
    let builder = ClientConfig::builder_with_provider(provider.into()).with_safe_default_protocol_versions()?;
    let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
    match identity {
        Some(Identity { chain, key }) => {
            let key = PrivateKeyDer::from_pem_slice(&key).map_err(|error| Error::General(error.to_string()))?;
            builder.with_client_auth_cert(CertificateDer::pem_slice_iter(&chain).flatten().collect(), key)
        }
        None => Ok(builder.with_no_client_auth()),
    }
}

#[derive(Debug)]
struct Verifier {
    mode: Mode,
    authorities: Vec<CertificateDer<'static>>,
    roots: RootCertStore,
    algorithms: WebPkiSupportedAlgorithms,
}

fn decode(certificate: &[u8]) -> Result<x509_cert::TbsCertificate, CertificateError> {
    Certificate::from_der(certificate).map(|it| it.tbs_certificate).map_err(|_| CertificateError::BadEncoding)
}

/// A certificate with no other names is for its common name. PostgreSQL's manual makes them so.
fn has_common_name(certificate: &[u8], host: &ServerName<'_>) -> bool {
    let is_host = |part: &x509_cert::name::RelativeDistinguishedName| {
        part.to_string().eq_ignore_ascii_case(&format!("CN={}", host.to_str()))
    };
    decode(certificate)
        .is_ok_and(|it| matches!(it.get::<SubjectAltName>(), Ok(None)) && it.subject.0.iter().any(is_host))
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        between: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if self.mode < Mode::VerifyCa {
            return Ok(ServerCertVerified::assertion());
        }
        let parsed = ParsedCertificate::try_from(certificate)?;
        // One that signs itself is its own authority, which the rules of the web forbid.
        if !self.authorities.contains(certificate) {
            verify_server_cert_signed_by_trust_anchor(&parsed, &self.roots, between, now, self.algorithms.all)?;
        } else if decode(certificate)?.validity.not_after.to_unix_duration().as_secs() < now.as_secs() {
            return Err(CertificateError::Expired.into());
        }
        if self.mode == Mode::VerifyFull && !has_common_name(certificate, host) {
            verify_server_name(&parsed, host)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    /// By the key alone, so that an old kind of certificate is no obstacle where nobody asked to check it.
    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = decode(certificate)?.subject_public_key_info.to_der().map_err(|_| CertificateError::BadEncoding)?;
        verify_tls13_signature_with_raw_key(message, &key.into(), signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
