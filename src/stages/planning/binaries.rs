//! Where the binary of each tool is, or how it will come to be there.

use std::fmt;
use std::path::{Path, PathBuf, is_separator};

use anyhow::{Result, anyhow, bail};

use super::host_needs::leaves_out_this_system;
use super::inputs::PlanInputs;
use super::resolver::Resolver;
use super::revisions;
use super::tools::{Choice, Choices};
use crate::bundle::{Bundle, TOOLS};
use crate::host::git::Git;
use crate::host::{download, user_state};
use crate::model::{Availability, PlannedTool, Revision, Tool, ToolId, path_of, text_of};
use crate::runners::Launcher;
use crate::stages::error::StageResult;
use crate::suite::paths;

/// A place at which there is no program, in the words that follow "Looked for".
#[derive(Debug, thiserror::Error)]
enum EmptyPlace {
    #[error("`{name}` on PATH")]
    NotOnPath { name: String },
    #[error("{}", path.display())]
    Missing { path: PathBuf },
    #[error("{} (it is not an executable file)", path.display())]
    NotExecutable { path: PathBuf },
}

/// None of a tool's places has its binary.
#[derive(Debug, thiserror::Error)]
pub struct BinaryNotFound {
    tool: String,
    places: Vec<EmptyPlace>,
    /// What the suite says about how to get it.
    install: Option<String>,
}

impl fmt::Display for BinaryNotFound {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let tool = &self.tool;
        let places: Vec<String> = self.places.iter().map(EmptyPlace::to_string).collect();
        let places = places.join(", ");
        let fix = match &self.install {
            Some(install) => install.clone(),
            None => format!("Install it, or pass --bin {tool}=PATH."),
        };
        write!(
            formatter,
            "{tool} was not found. Looked for {places}. {fix}"
        )
    }
}

/// What is known of a tool's binary when the plan is drawn.
struct Binary {
    availability: Availability,
    /// Where it is, or what stands for it in commands until it is there.
    path: Option<PathBuf>,
}

impl Binary {
    fn ready(path: Option<PathBuf>) -> Self {
        Self {
            availability: Availability::Ready,
            path,
        }
    }

    fn pending(reason: &str, path: Option<PathBuf>) -> Self {
        Self {
            availability: Availability::Pending(reason.to_owned()),
            path,
        }
    }

    fn unsupported(reason: String) -> Self {
        Self {
            availability: Availability::Unsupported(reason),
            path: None,
        }
    }
}

/// Gives the plan its tools, each with its revision and its binary. A tool that cannot be had
/// refuses the run if the operator has named it, or the suite requires it.
pub fn plan_tools(
    resolver: &mut Resolver,
    choices: &Choices,
    given: &PlanInputs,
    launcher: &mut Launcher,
) -> StageResult {
    let suite = resolver.suite.clone();
    for ((id, tool), choice) in suite.tools.iter_enumerated().zip(choices) {
        let revision = revisions::resolve(resolver, id, given, &mut Git::new(launcher))?;
        let Binary { availability, path } = binary_of(resolver, id, choice, given.bundle)?;
        if let Availability::Unsupported(reason) = &availability
            && (choice.named || tool.required)
        {
            return Err(anyhow!("{reason}").into());
        }

        resolver.plan_mut().tools.push(PlannedTool {
            id: tool.id.clone(),
            label: tool.label.clone(),
            path: path.map(text_of),
            availability,
            instrument: tool.instrument,
            is_for_other_platforms: leaves_out_this_system(&tool.platforms),
            version: revision.as_ref().map(Revision::version),
            revision,
            ..PlannedTool::default()
        });
    }
    Ok(())
}

fn binary_of(
    resolver: &Resolver,
    position: ToolId,
    choice: &Choice,
    bundle: &Bundle,
) -> Result<Binary> {
    let tool = &resolver.suite.tools[position];
    let id = &tool.id;

    if leaves_out_this_system(&tool.platforms) {
        let platforms = tool.platforms.join(", ");
        return Ok(Binary::unsupported(format!(
            "{id} works only on {platforms}"
        )));
    }
    if let Some(pinned) = &choice.pinned {
        return match look_up(pinned, &resolver.folder) {
            Ok(path) => Ok(Binary::ready(Some(path))),
            Err(place) => {
                bail!("--bin: {id} was not found. Looked for {place}. Give the path of a program.")
            }
        };
    }
    if tool.is_made() {
        let expected = first_place(resolver, tool).map(|place| path_of(&place));
        return Ok(Binary::pending(
            "it is built once the plan is approved",
            expected,
        ));
    }
    Ok(existing_binary(resolver, position, bundle))
}

/// The binary of a tool that benchgate does not build. The bundle's own download of it comes before
/// the host's binary, and that before a download in the user's cache.
fn existing_binary(resolver: &Resolver, position: ToolId, bundle: &Bundle) -> Binary {
    let tool = &resolver.suite.tools[position];

    if let Some(path) = downloaded_to(&bundle.path(TOOLS), tool) {
        return Binary::ready(Some(path));
    }
    let not_found = match locate_binary(resolver, position) {
        Ok(path) => return Binary::ready(path),
        Err(not_found) => not_found,
    };
    if let Ok(cache) = user_state::download_cache()
        && let Some(path) = downloaded_to(&cache, tool)
    {
        return Binary::ready(Some(path));
    }

    if tool.download.is_some() {
        let name = PathBuf::from(&tool.id);
        return Binary::pending("it is downloaded once the plan is approved", Some(name));
    }
    if tool.made_by_setup {
        return Binary::ready(expected_place(resolver, tool));
    }
    Binary::unsupported(not_found.to_string())
}

/// The tool's binary in a folder of downloads, if it is there.
fn downloaded_to(shelf: &Path, tool: &Tool) -> Option<PathBuf> {
    let pin = tool.download.as_ref()?;
    let folder = download::folder_in(shelf, &tool.id, pin);
    download::binary_in(&folder, &tool.id, pin)
}

fn first_place(resolver: &Resolver, tool: &Tool) -> Option<String> {
    Some(tool.bin.first()?.fill(&resolver.common))
}

/// Where a binary will be that is not there yet. A bare name is looked up when it is run.
fn expected_place(resolver: &Resolver, tool: &Tool) -> Option<PathBuf> {
    let name = first_place(resolver, tool)?;
    if name.contains(is_separator) {
        Some(paths::resolve(&name, &resolver.folder))
    } else {
        Some(path_of(&name))
    }
}

/// The first of a tool's places that has its binary. A tool that names no place has none.
pub fn locate_binary(resolver: &Resolver, id: ToolId) -> Result<Option<PathBuf>, BinaryNotFound> {
    let tool = &resolver.suite.tools[id];
    if tool.bin.is_empty() {
        return Ok(None);
    }

    let mut places = Vec::new();
    for template in &tool.bin {
        let Some(name) = template.fill_whole(&resolver.common) else {
            continue;
        };
        let own_version = resolver.own_version(id, &path_of(&name));
        let name = own_version
            .filter(|path| path.exists())
            .map_or(name, text_of);
        match look_up(&name, &resolver.folder_of(id)) {
            Ok(path) => return Ok(Some(path)),
            Err(place) => places.push(place),
        }
    }
    Err(BinaryNotFound {
        tool: tool.id.clone(),
        places,
        install: tool.install.clone(),
    })
}

/// The program at a path, or on `PATH` for a bare name.
fn look_up(name: &str, folder: &Path) -> Result<PathBuf, EmptyPlace> {
    if !name.contains(is_separator) {
        return find_on_path(name).ok_or_else(|| EmptyPlace::NotOnPath {
            name: name.to_owned(),
        });
    }

    let path = paths::resolve(name, folder);
    match which::which(&path) {
        Ok(program) => Ok(program),
        Err(_) if path.exists() => Err(EmptyPlace::NotExecutable { path }),
        Err(_) => Err(EmptyPlace::Missing { path }),
    }
}

fn find_on_path(name: &str) -> Option<PathBuf> {
    let program = which::which(path_of(name)).ok()?;
    std::path::absolute(program).ok()
}
