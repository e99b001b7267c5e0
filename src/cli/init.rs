//! `init`: a suite for the project that the operator is in, with its schema beside it, and on request a workflow.

mod cargo;
mod cmake;
mod go;
mod make;
mod native;
mod node;
mod project;
mod python;
mod workflow;

use std::path::Path;

use anyhow::{Result, bail};

use self::project::{Folder, Project};
use super::places::current_folder;
use super::printing::print;
use crate::disk::{Outputs, Right};
use crate::model::{Exit, counted, suggestion};
use crate::suite::{self, BUILT_IN, DEFAULT_FILE, STARTER};

const SCHEMA_FILE: &str = "benchgate.schema.json";
const STARTER_NAME: &str = "starter";

/// Looks for one kind of project in a folder.
type Survey = fn(&Folder) -> Result<Option<Project>>;

/// Each kind of project, with those first that often have a file of a later kind too.
const SURVEYS: [Survey; 6] = [
    cargo::survey,
    go::survey,
    python::survey,
    node::survey,
    cmake::survey,
    make::survey,
];

/// The arguments of `init`.
#[derive(clap::Args)]
pub struct Arguments {
    /// A built-in suite to copy, or `starter` for a short example [default: this project's benchmarks, else the starter]
    suite: Option<String>,
    /// Also write a workflow that gates each pull request
    #[arg(
        long,
        value_name = "SERVICE",
        ignore_case = true,
        conflicts_with = "suite"
    )]
    ci: Option<Service>,
}

/// Where a workflow is to run.
#[derive(Clone, Copy, clap::ValueEnum)]
enum Service {
    Github,
}

fn text_to_copy(name: &str) -> Result<String> {
    if name.trim().eq_ignore_ascii_case(STARTER_NAME) {
        return Ok(STARTER.to_owned());
    }
    let Some(source) = suite::built_in(name) else {
        let known = BUILT_IN
            .map(|(name, _)| name)
            .into_iter()
            .chain([STARTER_NAME]);
        bail!(
            "`{name}` is not a built-in suite. {}",
            suggestion(name, known)
        );
    };
    Ok(source.text)
}

/// The first kind of project that has benchmarks, or else the first that the folder is.
fn project_in(folder: &Path) -> Result<Option<Project>> {
    let folder = Folder::at(folder);
    let mut first = None;
    for survey in SURVEYS {
        match survey(&folder)? {
            Some(project) if !project.cases.is_empty() => return Ok(Some(project)),
            found => first = first.or(found),
        }
    }
    Ok(first)
}

pub fn run(arguments: Arguments) -> Result<Exit> {
    let folder = current_folder()?;
    let has_suite = Path::new(DEFAULT_FILE).symlink_metadata().is_ok();
    if has_suite && arguments.ci.is_none() {
        bail!(
            "{DEFAULT_FILE} is already there, and was left as it is. Move it away, or use another folder."
        );
    }

    let project = match arguments.suite {
        Some(_) => None,
        None => project_in(&folder)?,
    };
    let text = match (&project, arguments.ci) {
        (Some(project), _) => project.suite(),
        (None, Some(_)) if !has_suite => bail!(
            "this is no Cargo, Go, Python, Node, CMake or make project, so a workflow would have nothing to time. Write a {DEFAULT_FILE} with a [[case]] first."
        ),
        (None, _) => text_to_copy(arguments.suite.as_deref().unwrap_or(STARTER_NAME))?,
    };

    // Nothing is written until all may be.
    let mut outputs = Outputs::default();
    let workflow = match arguments.ci {
        Some(Service::Github) => Some(workflow::Workflow::admit(
            &folder,
            project.as_ref(),
            &mut outputs,
        )?),
        None => None,
    };
    if has_suite {
        print(&format!(
            "{DEFAULT_FILE} is already there, and was left as it is.\n"
        ));
    } else {
        write_suite(&text, &mut outputs)?;
        print(&words_on_suite(project.as_ref()));
    }
    if let Some(workflow) = workflow {
        print(&workflow.write()?);
    }
    Ok(Exit::Done)
}

fn write_suite(text: &str, outputs: &mut Outputs) -> Result<()> {
    let schema = format!("{:#}\n", suite::schema::schema());
    let is_own_schema =
        |file: &Path| std::fs::read_to_string(file).is_ok_and(|found| found == schema);
    let schema_file = outputs.admit(Path::new(SCHEMA_FILE), Right::Own(&is_own_schema))?;
    let suite_file = outputs.admit(Path::new(DEFAULT_FILE), Right::New)?;

    schema_file.write(|file| file.write_all(schema.as_bytes()))?;
    suite_file.write(|file| write!(file, "#:schema ./{SCHEMA_FILE}\n{text}"))
}

fn words_on_suite(project: Option<&Project>) -> String {
    let files = format!("Wrote {DEFAULT_FILE}, and {SCHEMA_FILE} for your editor.");
    let Some(project) = project else {
        return format!("{files} Run it with `benchgate run`.\n");
    };
    if project.cases.is_empty() {
        return format!(
            "{files}\nThis {} project has no benchmark that benchgate knows. Give the file a command to time.\n",
            project.kind
        );
    }

    let mut words = format!(
        "{files}\nIt has {} of this {} project:\n",
        counted(project.cases.len(), "case"),
        project.kind
    );
    for case in &project.cases {
        let how = case
            .harness
            .unwrap_or("timed as a whole; if it times itself, give it a `harness`");
        words += &format!("  {} ({how})\n", case.id);
    }
    words + "Try it with `benchgate diff`.\n"
}
