//! The routes of the service, which the `api` function and `weir serve` both answer.
