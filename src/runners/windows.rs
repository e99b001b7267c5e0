//! The runner for Windows.
