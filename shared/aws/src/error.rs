//! Error classes, from the SDK's errors and to and from Lambda's.

use aws_sdk_s3::error::{ProvideErrorMetadata, SdkError};
use lambda_runtime::Diagnostic;
use serde::Deserialize;
use weir_core::{Class, Error, Result};

/// The names that the state machine's Retry and Catch match.
const ERROR_TYPES: [(Class, &str); 3] =
    [(Class::Retry, "weir.Retry"), (Class::Reject, "weir.Reject"), (Class::Fail, "weir.Fail")];

/// For a call on the stack's own resources.
pub fn classify<E: ProvideErrorMetadata + std::error::Error + 'static>(service: &str, error: &SdkError<E>) -> Error {
    let is_of_state = matches!(
        error.code(),
        Some("AccessDenied" | "AccessDeniedException" | "NoSuchBucket" | "ResourceNotFoundException")
    );
    let error = weir_s3::classify(service, error);
    Error { is_of_state: is_of_state && error.class == Class::Fail, ..error }
}

/// `None` for the one error `code` that the caller expects.
pub fn unless<T, E>(service: &str, code: &str, sent: Result<T, SdkError<E>>) -> Result<Option<T>>
where
    E: ProvideErrorMetadata + std::error::Error + 'static,
{
    match sent {
        Ok(output) => Ok(Some(output)),
        Err(error) if error.code() == Some(code) => Ok(None),
        Err(error) => Err(classify(service, &error)),
    }
}

pub fn diagnostic(error: Error) -> Diagnostic {
    let name = ERROR_TYPES.into_iter().find(|(class, _)| *class == error.class).map(|(_, name)| name);
    Diagnostic { error_type: name.unwrap_or_default().into(), error_message: error.message }
}

/// What a Catch puts in the state.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Caught {
    error: String,
    cause: Option<String>,
}

impl From<Caught> for Error {
    /// An error that is not weir's own is a timeout, a crash or Lambda's, and a later try may get past it.
    fn from(Caught { error, cause }: Caught) -> Self {
        let cause = cause.unwrap_or_default();
        let from_function = serde_json::from_str::<serde_json::Value>(&cause).unwrap_or_default();
        let message = from_function["errorMessage"].as_str().unwrap_or(&cause);
        match ERROR_TYPES.into_iter().find(|(_, name)| *name == error) {
            Some((class, _)) => Self::new(class, message),
            None => Self::retry(message).at(error),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_keeps_its_class_through_a_catch() {
        for (class, _) in ERROR_TYPES {
            let sent = diagnostic(Error::new(class, "why"));
            let caught = Caught { cause: Some(serde_json::to_string(&sent).unwrap()), error: sent.error_type };
            assert_eq!(Error::from(caught), Error::new(class, "why"));
        }
        let crash = Caught { error: "Sandbox.Timedout".into(), cause: Some("too slow".into()) };
        assert_eq!(Error::from(crash), Error::retry("Sandbox.Timedout: too slow"));
    }
}
