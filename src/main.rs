//! The `benchgate` program. All that it does is in the library beside it.

fn main() -> std::process::ExitCode {
    benchgate::run_command_line()
}
