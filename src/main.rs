mod bundle;
mod cli;
mod host;
mod model;
mod runners;
mod suite;

fn main() {}
