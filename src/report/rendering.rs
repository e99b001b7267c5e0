//! Renders every report file again, in the bundle or in a folder of the user's.

use std::io::BufReader;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::charts::gallery::Gallery;
use super::files::{CHARTS, STATE, derived_names};
use super::stage_files::{StageNames, started_stages};
use super::writing::{failure_logs, write_results};
use super::{charts, draft};
use crate::analysis::Analysis;
use crate::bundle::{Bundle, DRAFT, RESULTS};
use crate::disk::{LEDGER, Ledger, Outputs, OwnFolder, Right, is_same_place};
use crate::model::RunState;

/// The files of a report, with a place that they are allowed to take.
pub struct Rendering<'a> {
    run: &'a RunState,
    analysis: &'a Analysis<'a>,
    bundle: &'a Bundle,
    folder: OwnFolder,
    /// In a folder of the user's, the names that a ledger is to vouch for afterwards.
    noted_names: Option<Vec<String>>,
}

/// What has become of a person's words in the draft, once a report is written again.
pub struct Rendered {
    /// Where the edited draft that was in the folder is kept.
    pub set_aside: Option<PathBuf>,
    /// The new draft and the page have those words.
    pub has_own_words: bool,
}

impl<'a> Rendering<'a> {
    /// Fails if a file of the user's has one of the names.
    pub fn admit(
        run: &'a RunState,
        analysis: &'a Analysis,
        bundle: &'a Bundle,
        place: &Path,
        outputs: &mut Outputs,
    ) -> Result<Self> {
        if is_same_place(place, bundle.root()) {
            return Ok(Self {
                run,
                analysis,
                bundle,
                folder: bundle.folder(),
                noted_names: None,
            });
        }

        let names = names_of(run, analysis)?;
        let folder = admit_in_users_folder(place, &names, outputs)?;
        Ok(Self {
            run,
            analysis,
            bundle,
            folder,
            noted_names: Some(names),
        })
    }

    pub fn write(&self) -> Result<Rendered> {
        let Self {
            run,
            analysis,
            bundle,
            folder,
            ..
        } = self;
        folder.create()?;

        let edited = draft::edited_draft(run, folder.root())
            .or_else(|| draft::edited_draft(run, bundle.root()));
        let has_own_words = edited.is_some();
        let set_aside = draft::set_edited_draft_aside(folder)?;
        if let Some(text) = &edited {
            // The page is made from it, so it must be in place first.
            folder.write_text(DRAFT, text)?;
        }

        let written = folder.write_together(|batch| {
            write_results(run, analysis, batch)?;
            if has_own_words {
                draft::write_charts(run, analysis, batch)?;
            } else {
                draft::write_draft(run, analysis, batch)?;
            }
            Ok(())
        });

        // They are noted after a failure too, so that the next try may replace the files that this one did write.
        let noted = self.note_in_ledger();
        written?;
        noted?;
        Ok(Rendered {
            set_aside,
            has_own_words,
        })
    }

    fn note_in_ledger(&self) -> Result<()> {
        let Some(names) = &self.noted_names else {
            return Ok(());
        };

        let mut ledger = Ledger::read(self.folder.root());
        for name in names {
            ledger.note(name, &self.folder.path(name));
        }
        ledger.save(&self.folder)
    }
}

/// The name of every file but the draft, which has a seal of its own.
fn names_of(run: &RunState, analysis: &Analysis) -> Result<Vec<String>> {
    let mut names: Vec<String> = derived_names().map(str::to_owned).collect();
    for stage in started_stages(run) {
        names.extend(StageNames::of(analysis, stage)?.all());
    }
    for chart in charts::of_run(run, analysis, Gallery::default())?.charts {
        names.push(format!("{CHARTS}/{}", chart.file));
    }
    for log in failure_logs(analysis) {
        names.push(log.name);
    }
    Ok(names)
}

/// Allows these names in the folder, where they replace only what an earlier report has left.
fn admit_in_users_folder(
    place: &Path,
    names: &[String],
    outputs: &mut Outputs,
) -> Result<OwnFolder> {
    let ledger = Ledger::read(place);
    let is_earlier_report = is_report_without_ledger(place);
    let is_own = |file: &Path| {
        let name = names.iter().find(|name| place.join(name) == file);
        is_earlier_report || name.is_some_and(|name| ledger.vouches_for(name, file))
    };

    // Any draft may be replaced, because one that a person has written is kept under another name.
    let always_replaced = [DRAFT.to_owned(), LEDGER.to_owned()];
    outputs.admit_in(place, &always_replaced, Right::Own(&|_| true))?;
    outputs.admit_in(place, names, Right::Own(&is_own))
}

/// An earlier release kept no ledger, so a folder that it has reported in is known by having every
/// file of a report. A few of them may be copies among the user's own files.
fn is_report_without_ledger(folder: &Path) -> bool {
    if folder.join(LEDGER).exists() {
        return false;
    }
    let mut names = derived_names().chain([DRAFT]);
    if !names.all(|name| folder.join(name).is_file()) {
        return false;
    }

    let results = read_json(folder, RESULTS).unwrap_or_default();
    let state = read_json(folder, STATE).unwrap_or_default();
    results["engine"]["name"] == env!("CARGO_PKG_NAME") && state["plan_hash"].is_string()
}

fn read_json(folder: &Path, name: &str) -> Option<Value> {
    let file = Bundle::at(folder).open_file(name).ok()?;
    serde_json::from_reader(BufReader::new(file)).ok()
}
