//! weir's JavaScript engine.
