//! Tests of the real binary. They are one program, so that it is linked once.

mod cow;
mod dashboard;
mod downloads;
mod engine;
mod examples;
mod fixtures;
mod host;
mod kills;
mod manual;
mod pitfalls;
mod promises;
mod publishing;
mod recovery;
mod reports;
mod resume;
mod search;
mod ssh;
mod support;
mod terminal;
mod time;
mod uffs;
mod watch;
mod web;
mod windows;
