//! The custom resource that deletes the pipelines' rules with their stack.

use std::time::Duration;

use serde::Deserialize;
use serde_json::json;
use weir_core::error::root_cause;
use weir_core::{Error, Result};

use crate::Stack;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Lifecycle {
    request_type: String,
    #[serde(rename = "ResponseURL")]
    response_url: String,
    stack_id: String,
    request_id: String,
    logical_resource_id: String,
    physical_resource_id: Option<String>,
}

/// CloudFormation reads the answer from a bucket, and takes a changed id for a replacement.
pub async fn answer(stack: &Stack, request: Lifecycle) -> Result<()> {
    let done = if request.request_type == "Delete" { stack.rules.delete_all().await } else { Ok(()) };
    let answer = json!({
        "Status": if done.is_ok() { "SUCCESS" } else { "FAILED" },
        "Reason": done.err().map(|error| error.message).unwrap_or_default(),
        "PhysicalResourceId": request.physical_resource_id.as_deref().unwrap_or("rules"),
        "StackId": request.stack_id,
        "RequestId": request.request_id,
        "LogicalResourceId": request.logical_resource_id,
    });
    let upload = reqwest::Client::new().put(request.response_url).timeout(Duration::from_secs(30));
    let uploaded = upload.body(answer.to_string()).send().await.and_then(|reply| reply.error_for_status());
    uploaded.map(drop).map_err(|error| Error::retry(root_cause(&error.without_url())).at("CloudFormation"))
}
