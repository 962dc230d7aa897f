use std::sync::Arc;

use lambda_http::request::RequestContext;
use lambda_http::tower::ServiceExt;
use lambda_http::{Request, RequestExt};
use weir_api::Caller;
use weir_aws::Stack;

#[tokio::main]
async fn main() -> Result<(), lambda_http::Error> {
    weir_aws::start_logging();
    let router = weir_api::router(Arc::new(Stack::from_environment().await?));
    lambda_http::run(router.map_request(with_caller)).await
}

/// As API Gateway saw the address. A header could say anything.
fn with_caller(mut request: Request) -> Request {
    if let Some(RequestContext::ApiGatewayV2(context)) = request.request_context_ref()
        && let Some(address) = context.http.source_ip.clone()
    {
        request.extensions_mut().insert(Caller(address));
    }
    request
}
