//! What Windows has its own way of doing.
