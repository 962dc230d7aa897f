"""One suite for both hosts of the HTTP API: `weir serve`, and the `api` function."""
