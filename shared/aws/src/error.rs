//! Error classes, from the SDK's errors and to and from Lambda's.

use aws_sdk_s3::error::{ProvideErrorMetadata, SdkError};
use lambda_runtime::Diagnostic;
use serde::Deserialize;
use weir_core::error::root_cause;
use weir_core::{Class, Error, Result};

/// The names that the state machine's Retry and Catch match.
const ERROR_TYPES: [(Class, &str); 3] =
    [(Class::Retry, "weir.Retry"), (Class::Reject, "weir.Reject"), (Class::Fail, "weir.Fail")];

/// The SDK has retried by now. Only a refusal that is not about load will still be one later.
pub fn classify<E: ProvideErrorMetadata + std::error::Error + 'static>(service: &str, error: &SdkError<E>) -> Error {
    let code = error.code().unwrap_or_default();
    let is_about_load =
        ["Throttl", "Exceeded", "Timeout", "InProgress", "Concurrent"].iter().any(|word| code.contains(word));
    let is_refused = error.raw_response().is_some_and(|response| response.status().is_client_error());
    let cause = error.message().map_or_else(|| root_cause(error), |message| format!("{code}: {message}"));
    let error = match code {
        _ if is_about_load || !is_refused => Error::retry(cause),
        "AccessDenied" | "AccessDeniedException" | "NoSuchBucket" | "ResourceNotFoundException" => {
            Error::of_state(cause)
        }
        _ => Error::fail(cause),
    };
    error.at(service)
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
