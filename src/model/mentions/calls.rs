//! What the programs that start other code make of their arguments.

use lazy_regex::regex_is_match;

use super::Usage;
use crate::model::script::reader::EXPANSION;

/// What the value of an option is.
#[derive(Clone, Copy, PartialEq)]
pub enum Value {
    Path(Usage),
    /// A list of places in which code is looked for.
    SearchPath,
    /// A folder of code, to which the program changes.
    Project,
    /// A folder to which the program changes.
    Folder,
    /// The code itself, so no script follows.
    Code,
    /// The name of a module that Python runs.
    Module,
    /// No path.
    Text,
}

/// What the operands of a program are.
#[derive(Clone, Copy, PartialEq)]
pub enum Operands {
    /// A program, with its own arguments.
    Command,
    /// A script, with its own arguments.
    Script,
    /// Scripts, packages or folders of tests.
    Scripts,
    /// The code itself, and then data.
    CodeAndData,
    /// Folders of code.
    Projects,
    /// The names of things to make, which are no files yet.
    Goals,
    Data,
}

/// A known program, by its plain name and any subcommand.
#[derive(Clone, Copy)]
pub struct Callee<'a> {
    pub name: &'a str,
    pub subcommand: Option<&'a str>,
}

/// Whether a file's name shows that it is the source of a program.
pub fn has_ending_of_code(name: &str) -> bool {
    regex_is_match!(
        r"(?i)\.(py|[cm]?[jt]sx?|rb|pl|pm|php|lua|r|jl|tcl|awk|(ba|z)?sh|ps1|bat|cmd|go|java|jar|node|so|wasm)$",
        name
    )
}

/// Whether a variable lists places from which code is loaded.
pub fn is_search_path(variable: &str) -> bool {
    regex_is_match!(
        r"^((PYTHON|CLASS|NODE_|(DY)?LD_LIBRARY_|JULIA_LOAD_)?PATH|LD_PRELOAD|(PERL5?|RUBY)LIB)$",
        variable
    )
}

impl Callee<'_> {
    /// Whether this operand, which is the program's first, says what it is to do.
    pub fn has_subcommand(self, word: &str) -> bool {
        if self.subcommand.is_some() {
            return false;
        }
        match self.name {
            "uv" | "poetry" | "pipenv" | "pdm" | "hatch" | "rye" | "conda" | "wasmtime" => {
                word == "run"
            }
            "npm" | "pnpm" | "yarn" | "bundle" => word == "exec",
            "deno" | "bun" => matches!(word, "run" | "bench" | "test"),
            "go" => matches!(word, "run" | "test" | "build" | "install"),
            "perf" => matches!(word, "stat" | "record"),
            "dotnet" => matches!(word, "run" | "exec"),
            _ => false,
        }
    }

    pub fn operands(self) -> Operands {
        match (self.name, self.subcommand) {
            (
                "env" | "exec" | "command" | "time" | "nice" | "ionice" | "chrt" | "taskset"
                | "numactl" | "nohup" | "setsid" | "stdbuf" | "timeout" | "sudo" | "doas" | "xargs"
                | "flock" | "setarch" | "prlimit" | "strace" | "valgrind" | "busybox" | "npx",
                _,
            )
            | (
                "uv" | "poetry" | "pipenv" | "pdm" | "hatch" | "rye" | "conda" | "npm" | "pnpm"
                | "yarn" | "bundle" | "perf",
                Some(_),
            ) => Operands::Command,
            ("go", Some("run")) => Operands::Script,
            ("dotnet", Some("run")) => Operands::Data,
            (
                "python" | "pypy" | "py" | "cprofile" | "node" | "nodejs" | "tsx" | "ts-node"
                | "deno" | "bun" | "perl" | "ruby" | "php" | "lua" | "luajit" | "rscript" | "julia"
                | "tclsh" | "java" | "mono" | "dotnet" | "wasmtime" | "pwsh" | "powershell"
                | "source",
                _,
            ) => Operands::Script,
            ("pytest" | "jest" | "vitest" | "mocha" | "rspec", _) | ("go", Some("test")) => {
                Operands::Scripts
            }
            ("awk" | "gawk" | "mawk" | "sed" | "jq", _) => Operands::CodeAndData,
            ("cmake", _) | ("go", Some(_)) => Operands::Projects,
            ("make" | "gmake" | "ninja" | "just", _) => Operands::Goals,
            _ => Operands::Data,
        }
    }

    /// Whether a wrapper takes this operand for itself, as it does a duration or a set of CPUs.
    pub fn takes_operand(self, word: &str, operands_before: usize) -> bool {
        match self.name {
            "timeout" | "flock" => operands_before == 0,
            // An unknown first operand is most likely `$(uname -m)` or `$CPU`.
            "setarch" | "taskset" | "chrt" if word.starts_with(EXPANSION) => operands_before == 0,
            "setarch" => regex_is_match!(r"^(x86_64|i.86|aarch64|linux\d+)$", word),
            "taskset" | "chrt" => {
                operands_before == 0 && regex_is_match!(r"^([\d,:-]+|(0x)?[[:xdigit:]]+)$", word)
            }
            _ => false,
        }
    }

    /// What the value of an option is, if the option is known to take one.
    pub fn value_of(self, option: &str) -> Option<Value> {
        self.value_for_wrapper(option)
            .or_else(|| self.value_for_interpreter(option))
            .or_else(|| self.value_for_build_tool(option))
    }

    fn value_for_wrapper(self, option: &str) -> Option<Value> {
        let value = match (self.name, option) {
            ("env", "-C" | "--chdir") | ("sudo", "-D" | "--chdir") => Value::Folder,
            ("uv" | "poetry", "--directory" | "--project" | "-C") => Value::Project,
            ("uv", "-m" | "--module") => Value::Module,
            ("time" | "strace" | "perf", "-o" | "--output")
            | ("xargs", "-a")
            | ("uv", "--env-file" | "--with-requirements" | "--python" | "-p") => {
                Value::Path(Usage::Data)
            }
            ("env", "-u" | "--unset" | "-S")
            | ("exec", "-a")
            | ("time", "-f" | "--format")
            | ("nice", "-n" | "--adjustment")
            | ("ionice", "-c" | "-n" | "--class" | "--classdata")
            | ("numactl", "-C" | "-N" | "-m" | "-i" | "-p")
            | ("stdbuf", "-i" | "-o" | "-e")
            | ("timeout", "-k" | "-s" | "--kill-after" | "--signal")
            | ("sudo" | "doas", "-u" | "-g" | "--user" | "--group")
            | ("xargs", "-n" | "-P" | "-I" | "-L" | "-d" | "-s")
            | ("flock", "-w" | "-E")
            | ("strace" | "perf", "-e" | "-r" | "-F" | "-x")
            | ("conda", "-n" | "--name")
            | ("npx", "-p" | "--package")
            | ("uv", "--with" | "--group" | "--extra" | "--package") => Value::Text,
            _ => return None,
        };
        Some(value)
    }

    fn value_for_interpreter(self, option: &str) -> Option<Value> {
        let family = match self.name {
            "pypy" | "py" => "python",
            "nodejs" | "tsx" | "ts-node" | "bun" => "node",
            "gawk" | "mawk" => "awk",
            "luajit" => "lua",
            "powershell" => "pwsh",
            name => name,
        };
        let value = match (family, option) {
            // Flags without values may stand before these, behind the same dash.
            ("python", _) if regex_is_match!(r"^-[BEIOPSbqsuv]*c$", option) => Value::Code,
            ("python", _) if regex_is_match!(r"^-[BEIOPSbqsuv]*m$", option) => Value::Module,
            ("perl" | "ruby", _) if regex_is_match!(r"^-[0-9alnpw]*e$", option) => Value::Code,
            ("node", "-e" | "--eval" | "-p" | "--print")
            | ("perl" | "julia", "-E")
            | ("lua" | "rscript" | "julia" | "sed", "-e")
            | ("php", "-r") => Value::Code,
            (
                "node",
                "-r"
                | "--require"
                | "--import"
                | "--loader"
                | "--experimental-loader"
                | "--preload",
            ) => Value::Path(Usage::CodeFolder),
            ("java", "-jar")
            | ("php" | "awk" | "sed" | "jq", "-f" | "--file" | "--from-file")
            | ("pwsh", "-File" | "-file") => Value::Path(Usage::Script),
            ("java", "-cp" | "-classpath" | "--class-path" | "-p" | "--module-path")
            | ("perl" | "ruby", "-I") => Value::SearchPath,
            ("dotnet", "--project") => Value::Path(Usage::CodeFolder),
            ("node", "--env-file")
            | ("deno" | "php" | "pytest" | "jest" | "vitest", "-c" | "--config")
            | ("cprofile", "-o")
            | ("pytest", "--benchmark-json" | "--junitxml" | "--basetemp")
            | ("wasmtime", "--dir")
            | ("awk", "-v") => Value::Path(Usage::Data),
            ("python", "-W" | "-X")
            | ("cprofile", "-s")
            | ("node", "-C" | "--conditions")
            | ("ruby", "-r" | "-E")
            | ("php", "-d")
            | ("lua", "-l")
            | ("julia" | "jest" | "vitest", "-t" | "--threads")
            | ("java", "--add-opens" | "--add-modules" | "--add-exports" | "--source")
            | ("pytest", "-k" | "-m" | "-p" | "-n" | "-o" | "-W")
            | ("awk", "-F") => Value::Text,
            _ => return None,
        };
        Some(value)
    }

    fn value_for_build_tool(self, option: &str) -> Option<Value> {
        let value = match (self.name, option) {
            (
                "make" | "gmake" | "ninja" | "just",
                "-f" | "--file" | "--makefile" | "--justfile",
            )
            | ("cmake", "-P") => Value::Path(Usage::Script),
            ("make" | "gmake" | "ninja" | "go" | "pnpm", "-C" | "--directory" | "--dir")
            | ("npm", "--prefix")
            | ("yarn", "--cwd") => Value::Project,
            ("cmake", "-S" | "-B" | "--build") | ("cargo", "--manifest-path") => {
                Value::Path(Usage::CodeFolder)
            }
            ("go", "-o" | "-cpuprofile" | "-memprofile") => Value::Path(Usage::Data),
            (
                "go",
                "-tags" | "-ldflags" | "-gcflags" | "-bench" | "-benchtime" | "-run" | "-count"
                | "-cpu" | "-mod",
            )
            | ("cmake", "-G" | "-D" | "-t" | "--target" | "--config" | "--preset") => Value::Text,
            _ => return None,
        };
        Some(value)
    }
}
