//! Renders every report file again, in the bundle or in a folder of the user's.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::charts::gallery::Gallery;
use super::files::{CHARTS, STATE, derived_names};
use super::{charts, draft, failure_logs, stage_files, write_results};
use crate::analysis::Analysis;
use crate::bundle::{Bundle, DRAFT, RESULTS};
use crate::disk::{LEDGER, Ledger, Outputs, OwnFolder, Right, is_same_place};

/// The files of a report, with a place that they are allowed to take.
pub struct Rendering<'a> {
    analysis: &'a Analysis<'a>,
    bundle: &'a Bundle,
    folder: OwnFolder,
    /// In a folder of the user's, the names that a ledger is to vouch for afterwards.
    noted_names: Option<Vec<String>>,
}

/// What has become of a person's words.
pub struct Rendered {
    /// Where the edited draft that was in the folder is kept.
    pub set_aside: Option<PathBuf>,
    /// The new draft and the page have those words.
    pub has_own_words: bool,
}

/// Every file but the draft, which has a seal of its own.
fn names_of(analysis: &Analysis) -> Result<Vec<String>> {
    let mut names = Vec::from_iter(derived_names().map(str::to_owned));
    for stage in stage_files::started_stages(analysis.run) {
        names.extend(stage_files::names(analysis.run, stage)?.all());
    }
    let gallery = charts::of_run(analysis.run, analysis, Gallery::default())?;
    names.extend(
        gallery
            .charts
            .iter()
            .map(|chart| format!("{CHARTS}/{}", chart.file)),
    );
    names.extend(failure_logs(analysis.run).map(|(name, _)| name));
    Ok(names)
}

fn read_json(folder: &Path, name: &str) -> Option<serde_json::Value> {
    let file = Bundle::at(folder).open_file(name).ok()?;
    serde_json::from_reader(std::io::BufReader::new(file)).ok()
}

/// An earlier release kept no ledger, so a folder that it has reported in is known by having every
/// file of a report. A few of them may be copies among the user's own files.
fn is_earlier_report(folder: &Path) -> bool {
    let mut names = derived_names().chain([DRAFT]);
    if folder.join(LEDGER).exists() || !names.all(|name| folder.join(name).is_file()) {
        return false;
    }
    let results = read_json(folder, RESULTS).unwrap_or_default();
    let state = read_json(folder, STATE).unwrap_or_default();
    results["engine"]["name"] == env!("CARGO_PKG_NAME") && state["plan_hash"].is_string()
}

impl<'a> Rendering<'a> {
    /// Fails if a file of the user's has one of the names.
    pub fn admit(
        analysis: &'a Analysis,
        bundle: &'a Bundle,
        place: &Path,
        outputs: &mut Outputs,
    ) -> Result<Self> {
        if is_same_place(place, bundle.root()) {
            return Ok(Self {
                analysis,
                bundle,
                folder: bundle.folder(),
                noted_names: None,
            });
        }
        let names = names_of(analysis)?;
        let ledger = Ledger::read(place);
        let is_earlier_report = is_earlier_report(place);
        let is_own = |file: &Path| {
            let name = names.iter().find(|name| place.join(name) == file);
            is_earlier_report || name.is_some_and(|name| ledger.vouches_for(name, file))
        };
        // A draft that a person has written is kept under another name.
        outputs.admit_in(
            place,
            &[DRAFT.to_owned(), LEDGER.to_owned()],
            Right::Own(&|_| true),
        )?;
        let folder = outputs.admit_in(place, &names, Right::Own(&is_own))?;
        Ok(Self {
            analysis,
            bundle,
            folder,
            noted_names: Some(names),
        })
    }

    pub fn write(&self) -> Result<Rendered> {
        let Self {
            analysis,
            bundle,
            folder,
            ..
        } = self;
        folder.create()?;
        let edited = draft::edited_draft(analysis.run, folder.root());
        let edited = edited.or_else(|| draft::edited_draft(analysis.run, bundle.root()));
        let set_aside = draft::set_edited_draft_aside(folder)?;
        if let Some(text) = &edited {
            // The page is made from it.
            folder.write_text(DRAFT, text)?;
        }
        let written = folder.write_together(|batch| {
            write_results(analysis, batch)?;
            match edited {
                Some(_) => draft::write_charts(analysis, batch).map(drop),
                None => draft::write_draft(analysis, batch),
            }
        });
        // Also after a failure, so that the next try may replace the files that this one did write.
        let noted = self.note_in_ledger();
        written.and(noted).map(|()| Rendered {
            set_aside,
            has_own_words: edited.is_some(),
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
