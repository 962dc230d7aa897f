//! weir on AWS: the Store on DynamoDB, Blobs on S3, secrets in Secrets Manager, and the stages as Lambda
//! functions under Step Functions.

mod blobs;
mod error;
mod executions;
mod host;
mod lambda;
mod stack;
pub mod stages;
mod store;

pub use blobs::S3Blobs;
pub use lambda::serve;
pub use stack::{Stack, sdk_config};
pub use store::DynamoStore;
