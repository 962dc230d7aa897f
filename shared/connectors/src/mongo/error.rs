//! What the driver's errors mean for a run.

use mongodb::bson;
use mongodb::error::ErrorKind;
use weir_core::Error;

/// The server is stepping down, shutting down or out of reach of another, or the cursor is gone: it was idle for
/// long, or lost with its server.
const PASSING: [i32; 16] = [6, 7, 43, 89, 91, 134, 175, 189, 237, 262, 9001, 10107, 11600, 11602, 13435, 13436];

const UNAUTHORIZED: i32 = 13;

pub fn classed(error: mongodb::error::Error) -> Error {
    match *error.kind {
        ErrorKind::Command(refusal) if PASSING.contains(&refusal.code) => Error::retry(refusal.message),
        // The server's message quotes the whole command.
        ErrorKind::Command(refusal) if refusal.code == UNAUTHORIZED => {
            Error::fail("not authorized; the URL needs a user who may read it")
        }
        ErrorKind::Command(refusal) => Error::fail(refusal.message),
        ErrorKind::Authentication { message, .. } => Error::fail(format!(
            "{}; check the user and the password, and add `authSource=admin` if the user belongs to that database",
            message.trim_end_matches('.')
        )),
        ErrorKind::Io(cause) => match cause.get_ref().and_then(|cause| cause.downcast_ref()) {
            Some(rustls::Error::InvalidCertificate(rustls::CertificateError::UnknownIssuer)) => {
                Error::fail("the server's certificate is not signed by a trusted authority; `tlsCAFile=FILE` names one")
            }
            Some(refusal) => Error::fail(format!("TLS failed: {refusal}")),
            None if cause.kind() == std::io::ErrorKind::UnexpectedEof => {
                Error::retry("the server closed the connection")
            }
            None => Error::retry(cause),
        },
        // The driver reads a document up to the end of the stream, and only then finds it too short.
        ErrorKind::Bson(cause) if matches!(cause.kind, bson::error::ErrorKind::MalformedBytes { .. }) => {
            Error::retry("the server's reply was cut off")
        }
        // Its message is a dump of all that the driver knows of each server.
        ErrorKind::ServerSelection { .. } => Error::retry(
            "no server was ready in time; a replica set needs a primary, unless `readPreference` allows another",
        ),
        ErrorKind::ConnectionPoolCleared { message, .. } | ErrorKind::DnsResolve { message, .. } => {
            Error::retry(message)
        }
        ErrorKind::InvalidArgument { message, .. } => Error::fail(message),
        other => Error::fail(other),
    }
}
