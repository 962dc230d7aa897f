use aws_sdk_s3::error::{DisplayErrorContext, ProvideErrorMetadata, SdkError};
use weir_core::Error;
use weir_core::error::root_cause;

/// For any service of AWS. The SDK has retried by now, so only a refusal that is not about load will still be one later.
pub fn classify<E: ProvideErrorMetadata + std::error::Error + 'static>(service: &str, error: &SdkError<E>) -> Error {
    let code = error.code().unwrap_or_default();
    let is_about_load =
        ["Throttl", "Exceeded", "Timeout", "InProgress", "Concurrent"].iter().any(|word| code.contains(word));
    let is_refused = error.raw_response().is_some_and(|response| response.status().is_client_error());
    let cause = error.message().map_or_else(|| root_cause(error), |message| format!("{code}: {message}"));
    let error = match error {
        // The SDK has no type for this that outlasts its retries.
        SdkError::DispatchFailure(_) if DisplayErrorContext(error).to_string().contains("CredentialsNotLoaded") => {
            Error::fail("there are no AWS credentials; set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
        }
        _ if is_about_load || !is_refused => Error::retry(cause),
        _ => Error::fail(cause),
    };
    error.at(service)
}
