//! What the operator asks of one session.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};

use crate::model::{Plan, Request, Settings, StageId, Suite, suggestion};
use crate::runners::Access;

#[derive(Clone, Default)]
pub struct SessionOptions {
    pub request: Request,
    /// What the text of the request's suite reads as, if it has been read already.
    pub suite: Option<Suite>,
    pub settings: Settings,
    /// The bundle's path, as it is to be shown.
    pub bundle: String,
    pub profile: Option<String>,
    pub baseline: Option<PathBuf>,
    pub stages: StageFlags,
    pub redo: bool,
    pub keep_tools: bool,
    pub preflight_only: bool,
    pub gateless: bool,
    pub can_go_home: bool,
    /// The bundle is of this host, whatever name it has for it.
    pub same_host: bool,
    /// Build the tools even if nothing is left to measure, to see that the bundle's results are still theirs.
    pub checks_builds: bool,
    /// A revision stays the commit that it was in the earlier sessions.
    pub keeps_commits: bool,
    /// What the commands get of benchgate's own terminal and output.
    pub access: Access,
    /// How the command line was taken, where that is not plain to see.
    pub notes: Vec<String>,
}

impl SessionOptions {
    /// The suite of the request, which is read now unless that has been done.
    pub fn read_suite(&self) -> Result<Suite> {
        match &self.suite {
            Some(suite) => Ok(suite.clone()),
            None => crate::suite::parse(&self.request),
        }
    }
}

/// Stages by number or id, as they were typed.
#[derive(Clone, Default)]
pub struct StageFlags {
    pub only: Option<String>,
    pub from: Option<String>,
    pub skip: Vec<String>,
}

/// The flags, settled against a plan. Numbers count from the preflight, 0.
pub struct StageChoice {
    only: Option<usize>,
    from: Option<usize>,
    skip: Vec<usize>,
    pub assembles: bool,
}

fn number_of(name: &str, flag: &str, plan: &Plan) -> Result<usize> {
    let own = plan.stages.iter().map(|stage| stage.id.as_str());
    let ids = Vec::from_iter(
        ["preflight"]
            .into_iter()
            .chain(own)
            .chain(["assembly", "teardown"]),
    );
    let declared = plan
        .stages
        .position(|stage| stage.id == name)
        .map(StageId::number);
    let numbered = name.parse().ok().filter(|number| *number < ids.len());
    // The screens have shorter names for the stages that every run has.
    let shown = [
        ("plan", 0),
        ("report", ids.len() - 2),
        ("undo", ids.len() - 1),
    ];
    let shown = shown
        .into_iter()
        .find_map(|(id, number)| id.eq_ignore_ascii_case(name).then_some(number));
    let named = ids.iter().position(|id| id.eq_ignore_ascii_case(name));
    declared.or(numbered).or(named).or(shown).with_context(|| {
        let advice = suggestion(name, ids.iter().copied());
        format!(
            "{flag}: there is no stage `{name}`; they are numbered 0 to {}. {advice}",
            ids.len() - 1
        )
    })
}

impl StageChoice {
    pub fn new(flags: &StageFlags, plan: &Plan) -> Result<Self> {
        let only = flags
            .only
            .as_deref()
            .map(|name| number_of(name, "--only-stage", plan))
            .transpose()?;
        let from = flags
            .from
            .as_deref()
            .map(|name| number_of(name, "--from-stage", plan))
            .transpose()?;
        let skip = flags
            .skip
            .iter()
            .map(|name| number_of(name, "--skip-stages", plan))
            .collect::<Result<Vec<_>>>()?;
        let assembly = plan.stages.len() + 1;
        if let Some(number) = skip.iter().find(|number| !(1..=assembly).contains(number)) {
            bail!(
                "--skip-stages: the preflight and the teardown always run. Leave out stage {number}."
            );
        }
        let assembles =
            !skip.contains(&assembly) && only.or(from).is_none_or(|number| number <= assembly);
        Ok(Self {
            only,
            from,
            skip,
            assembles,
        })
    }

    pub fn is_preflight_only(&self) -> bool {
        self.only == Some(0)
    }

    /// Why the flags leave this stage out.
    pub fn exclusion(&self, stage: StageId) -> Option<&'static str> {
        let number = stage.number();
        let reasons = [
            (self.skip.contains(&number), "left out by --skip-stages"),
            (
                self.only.is_some_and(|only| only != number),
                "left out by --only-stage",
            ),
            (
                self.from.is_some_and(|from| from > number),
                "left out by --from-stage",
            ),
        ];
        reasons
            .into_iter()
            .find_map(|(applies, reason)| applies.then_some(reason))
    }

    /// Whether the flags ask for this stage, even if it was skipped before.
    pub fn insists_on(&self, stage: StageId) -> bool {
        (self.only.is_some() || self.from.is_some()) && self.exclusion(stage).is_none()
    }
}
