//! Every key of the suite format. The parser refuses what is not here, and the JSON Schema is made from it.

#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Text,
    Texts,
    Integer,
    Boolean,
    Choice(&'static [&'static str]),
    /// A command, a `{ shell = ... }` table, or a list of them.
    Steps,
    Table(&'static Shape),
    Tables(&'static Shape),
    /// A table with keys of the author's choice. Each value is plain, or has this shape.
    Named(Option<&'static Shape>),
    /// One of several plain types.
    Mixed,
}

#[derive(Debug)]
pub struct Key {
    pub name: &'static str,
    pub kind: Kind,
    pub help: &'static str,
}

#[derive(Debug)]
pub struct Shape {
    pub name: &'static str,
    pub parts: &'static [&'static [Key]],
}

impl Shape {
    pub fn keys(&self) -> impl Iterator<Item = &'static Key> {
        self.parts.iter().copied().flatten()
    }
}

use Kind::{Boolean, Choice, Integer, Mixed, Named, Steps, Table, Tables, Text, Texts};

const fn key(name: &'static str, kind: Kind, help: &'static str) -> Key {
    Key { name, kind, help }
}

pub const SYSTEMS: [&str; 4] = ["linux", "macos", "windows", "unix"];

const RUN_SETTINGS: &[Key] = &[
    key("before", Steps, "Untimed, before every run"),
    key("after", Steps, "Untimed, after every run, even a failed one"),
    key("purge", Steps, "Before every run, with --drop-os-cache only"),
    key("reset", Steps, "Before every cold run"),
    key("timeout", Mixed, "The limit for one run; default 10m"),
    key("ok_codes", Mixed, "The accepted exit codes, or \"any\"; default [0]"),
    key("sink", Choice(&["pipe", "file", "null"]), "Where stdout goes; default pipe"),
    key("env", Named(None), "Environment variables to set"),
    key("unset_env", Texts, "Inherited variables to leave out; GIT_* is a prefix"),
    key("cwd", Text, "The folder to run in"),
    key("agree", Choice(&["none", "count", "lines", "bytes"]), "How the output must match the reference's"),
    key("tolerance", Mixed, "Rows that may differ: a number, or a share such as \"0.1%\""),
    key("leaves_processes", Boolean, "The command may leave processes running"),
    key("output_file", Text, "The file that holds the output, in place of stdout"),
    key("header_lines", Integer, "Lines at the top of the output that are not rows"),
    key("count_rows", Boolean, "Count the rows of the output without comparing them"),
    key("max_rows", Integer, "Unsupported if the reference gives more rows than this"),
    key("fail_when", Table(&SYMPTOM), "Output that makes the run an error"),
    key("unsupported_when", Table(&SYMPTOM), "Output that makes the cell unsupported"),
    key("volume_meter", Text, "Measure the growth of the volume that holds this path"),
    key("tree_meter", Text, "Count the files and bytes under this path"),
    key("trace2_meter", Boolean, "Count Git processes"),
    key("phase_meter", Text, "Time the stderr lines that start with this"),
    key("output_optional", Boolean, "The command writes no output_file when it has no rows"),
];

const COMMAND: &[Key] = &[
    key("command", Text, "Split into words, and run without a shell"),
    key("shell", Text, "Run under sh, or cmd on Windows; values come as BG_* variables"),
];

const EXTRACTOR: &[Key] = &[
    key("regex", Text, "The last match counts; its first group, if it has one"),
    key("json", Text, "A JSON pointer, such as /end/sum/bytes"),
    key("from", Choice(&["stdout", "stderr"]), "Default stdout"),
];

const FILTER: &[Key] =
    &[key("tools", Texts, "Only for these tools"), key("where", Named(None), "Only for cells with these parameters")];

pub static SUITE: Shape = Shape {
    name: "suite",
    parts: &[
        &[
            key("format", Integer, "The version of the suite format: 1"),
            key("name", Text, "A short name"),
            key("title", Text, "The title of the report"),
            key("description", Text, "What the suite is for"),
            key("baseline", Text, "A bundle or baseline.json to compare every run with"),
            key("default_profile", Text, "The profile used when none is chosen"),
            key("palette", Texts, "Chart colours, as #rrggbb"),
            key("quoted_in", Texts, "Pages that quote the figures; promote lists them"),
            key("requires", Steps, "Must succeed, or the run is refused"),
            key("host", Table(&HOST), "What the machine should have"),
            key("records", Table(&RECORDS), "How to count a target's records, for budgets"),
            key("vars", Named(Some(&VAR)), "Values that --set can change"),
            key("profile", Tables(&PROFILE), "Named subsets of the cases"),
            key("target", Tables(&TARGET), "What the tools work on"),
            key("tool", Tables(&TOOL), "The programs under test"),
            key("resource", Tables(&RESOURCE), "State that is saved and put back"),
            key("stage", Tables(&STAGE), "The steps of the run, each behind a gate"),
        ],
        RUN_SETTINGS,
    ],
};

pub static HOST: Shape = Shape {
    name: "host",
    parts: &[&[
        key("platforms", Texts, "The systems on which the suite works"),
        key("filesystem", Text, "The file system that every target must be on"),
        key("elevated", Boolean, "Warn without root or an elevated shell"),
        key("memory", Mixed, "Warn with less memory than this"),
        key("free_disk", Mixed, "Warn with less free disk than this"),
    ]],
};

pub static RECORDS: Shape =
    Shape { name: "records", parts: &[COMMAND, &[key("regex", Text, "Finds the count; it may hold {{target.id}}")]] };

pub static VAR: Shape = Shape {
    name: "var",
    parts: &[&[
        key("default", Mixed, "The value when --set gives none"),
        key("min", Mixed, "The smallest value allowed"),
        key("max", Mixed, "The largest value allowed"),
        key("kind", Choice(&["text", "word", "path"]), "A word or path may not start with a dash; a path is resolved"),
        key("optional", Boolean, "Without a value, the cells that use it are unsupported"),
        key("formula", Text, "A value derived from cpus and earlier vars"),
        key("help", Text, "What it is for"),
    ]],
};

pub static PROFILE: Shape = Shape {
    name: "profile",
    parts: &[&[
        key("id", Text, "The name for --profile"),
        key("title", Text, "What it covers"),
        key("cases", Texts, "The ids of its cases"),
        key("cases_if_set", Texts, "Cases included only when their optional vars are set"),
    ]],
};

pub static TARGET: Shape = Shape {
    name: "target",
    parts: &[&[
        key("id", Text, "The name for --targets; default its path"),
        key("path", Texts, "One path, or several"),
        key("requires", Steps, "Non-zero means unsupported"),
        key("touches", Texts, "Resources that its setup changes"),
        key("setup", Steps, "Makes the target, at the start of each stage"),
        key("fallback", Boolean, "Used only when no other target can be"),
    ]],
};

pub static TOOL: Shape = Shape {
    name: "tool",
    parts: &[
        &[
            key("id", Text, "The name for --tools and for run tables"),
            key("label", Text, "Its name in charts and exports"),
            key("aliases", Texts, "Other names for --tools"),
            key("bin", Texts, "Where to look for the binary, in order; default the id, on PATH"),
            key("version", Steps, "Prints the version"),
            key("supports", Steps, "Run for each target; non-zero means unsupported"),
            key("install", Text, "How to get it, shown when it is missing"),
            key("platforms", Texts, "The systems on which it works"),
            key("required", Boolean, "Refuse the run when it is missing"),
            key("instrument", Boolean, "Results of different versions do not compare"),
            key("default", Mixed, "When it runs without being named: true, false, or a list of stages"),
            key("download", Table(&DOWNLOAD), "A pinned download, used when no binary is found"),
            key("build", Steps, "Run after the plan is approved"),
            key("service", Table(&SERVICE), "A server kept up while its cells run"),
            key("budget", Table(&BUDGET), "Admits targets while their records fit in memory"),
        ],
        RUN_SETTINGS,
    ],
};

pub static DOWNLOAD: Shape = Shape {
    name: "download",
    parts: &[&[
        key("url", Text, "An http or https address"),
        key("sha256", Text, "The SHA-256 of the download"),
        key("extract", Text, "The binary's path in the zip or tar.gz; without it the download is the binary"),
        key("size_limit", Mixed, "The most to download or unpack; default 512MiB"),
    ]],
};

pub static SERVICE: Shape = Shape {
    name: "service",
    parts: &[&[
        key("setup", Steps, "Run before the start"),
        key("start", Steps, "Starts the server; it may stay in the foreground"),
        key("ready", Steps, "Tried until it succeeds"),
        key("stop", Steps, "Stops the server; its process group is ended in any case"),
        key("timeout", Mixed, "How long to wait for ready; default 1m"),
        key("exclusive", Boolean, "Start and stop it around every run"),
    ]],
};

pub static BUDGET: Shape = Shape {
    name: "budget",
    parts: &[&[
        key("memory", Mixed, "The memory that the tool may use"),
        key("per_record", Mixed, "Its cost for a record"),
    ]],
};

pub static RESOURCE: Shape = Shape {
    name: "resource",
    parts: &[&[
        key("id", Text, "The name for touches"),
        key("description", Text, "What the gate card calls it"),
        key("path", Text, "A file or folder, present or not"),
        key("state", Steps, "Prints the state"),
        key("restore", Steps, "Sets the state to {{state}}"),
    ]],
};

pub static STAGE: Shape = Shape {
    name: "stage",
    parts: &[
        &[
            key("id", Text, "A short name"),
            key("title", Text, "The title of its card"),
            key("description", Text, "What it measures"),
            key("needs", Texts, "Earlier stages that it depends on"),
            key("touches", Texts, "Resources to save first"),
            key("cannot_restore", Texts, "What it changes and cannot put back"),
            key("isolated", Boolean, "Put its resources back as soon as it ends"),
            key("requires", Steps, "Non-zero means unsupported"),
            key("setup", Steps, "Once, before its cells"),
            key("cleanup", Steps, "Once, after its cells, however they end"),
            key("rounds", Mixed, "Timed rounds; default 10"),
            key("warmup", Mixed, "Untimed runs first; default 0"),
            key("reference", Text, "The tool that the others are compared with"),
            key("reference_only", Boolean, "Run only the reference tool"),
            key("combine", Boolean, "Also measure all targets at once"),
            key("estimate", Mixed, "How long the stage takes"),
            key("csv", Text, "The name of its CSV file"),
            key("text", Text, "The name of its text file"),
            key("json_per_target", Text, "Also write NAME-<target>.json"),
            key("columns", Choice(&["standard", "uffs-summary", "uffs-full"]), "The layout of its CSV file"),
            key("case", Tables(&CASE), "Its workloads"),
        ],
        RUN_SETTINGS,
    ],
};

pub static CASE: Shape = Shape {
    name: "case",
    parts: &[
        &[
            key("id", Text, "A name that never changes its meaning"),
            key("title", Text, "What it does"),
            key("category", Text, "A heading for the web view"),
            key("params", Named(None), "One cell for each combination of these values"),
            key("compare_by", Text, "Pair this parameter's values, not the tools"),
            key("primary", Text, "The metric to compare; default wall"),
            key("beside", Text, "A second metric for tables and charts"),
            key("rounds", Mixed, "Timed rounds"),
            key("warmup", Mixed, "Untimed runs first"),
            key("cold_rounds", Mixed, "Also take this many cold samples, kept apart"),
            key("workers", Mixed, "Time a batch of this many copies at once"),
            key("estimate", Mixed, "How long one run takes"),
            key("setup", Steps, "Once, before the rounds of each comparison"),
            key("cleanup", Steps, "Once, after them"),
            key("run", Named(Some(&RUN)), "The timed command of each tool"),
            key("metric", Tables(&METRIC), "More things to measure"),
            key("check", Tables(&CHECK), "What must hold after every run"),
        ],
        RUN_SETTINGS,
    ],
};

pub static RUN: Shape = Shape {
    name: "run",
    parts: &[
        COMMAND,
        &[
            key("combined", Steps, "The command for all targets at once, where it differs"),
            key("params", Named(None), "What tells this command from the tool's others"),
        ],
        RUN_SETTINGS,
    ],
};

pub static METRIC: Shape = Shape {
    name: "metric",
    parts: &[
        &[
            key("name", Text, "Letters, digits and underscores"),
            key("unit", Text, "Such as s, bytes, bytes/s or MiB/s"),
            key("better", Choice(&["lower", "higher"]), "Default lower"),
            key("formula", Text, "A value derived from earlier metrics"),
            key("probe", Steps, "An untimed command to read it from"),
            key("when", Choice(&["after", "before"]), "When the probe runs; default after the run"),
            key("text", Boolean, "Record a word, not a number"),
            key("optional", Boolean, "It may be missing"),
        ],
        EXTRACTOR,
        FILTER,
    ],
};

pub static CHECK: Shape = Shape {
    name: "check",
    parts: &[
        &[
            key("name", Text, "What it shows"),
            key("run", Steps, "Passes if this succeeds"),
            key("assert", Text, "Passes if this holds of the run's metrics"),
            key("judge_if", Text, "Unless this holds, the cell is unsupported"),
            key("otherwise", Text, "The reason to give then"),
        ],
        EXTRACTOR,
        FILTER,
    ],
};

pub static SYMPTOM: Shape =
    Shape { name: "symptom", parts: &[EXTRACTOR, &[key("reason", Text, "What to tell the operator")]] };

pub static STEP: Shape = Shape {
    name: "step",
    parts: &[
        COMMAND,
        &[key("timeout", Mixed, "Its own limit; default 1h"), key("tools", Texts, "Only for these tools")],
    ],
};
