mod bundle;
mod cli;
mod model;
mod runners;
mod suite;

fn main() {}
