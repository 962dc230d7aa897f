//! Makes weir pipelines of TypeScript and task files.
