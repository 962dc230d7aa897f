#[tokio::main]
async fn main() -> Result<(), lambda_runtime::Error> {
    weir_aws::serve(async |stack, request| weir_aws::stages::schedule(stack, request, weir_compile::open).await).await
}
