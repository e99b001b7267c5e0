//! The proof that each side runs its own code, from what its traced run has used.
//!
//! `usage` sums a trace up, `origins` says whose each file is, `observation` gathers that for one side,
//! and `pairs` sets two sides against each other. The runs themselves are in `rounds/proof.rs`.

mod authors;
mod compiled_benchmarks;
mod contents;
mod declarations;
mod descent;
mod go_benchmarks;
mod go_source;
mod growth;
mod listing;
mod measures;
mod naming;
mod native_code;
mod observation;
mod origins;
mod outline;
mod outsiders;
mod pairs;
mod places;
mod rust_benchmarks;
mod setups;
mod usage;

use std::collections::HashMap;
use std::path::PathBuf;
use std::rc::Rc;

use indexmap::IndexMap;

pub use self::authors::Author;
pub use self::native_code::NativeCode;
pub use self::observation::Observation;
pub use self::usage::Usage;

use self::authors::Authors;
use self::contents::Contents;
use self::measures::Measures;
use self::naming::NamedData;
use self::observation::Circumstances;
use self::origins::{Examiner, Origin, doubt_on_work_of};
use self::pairs::Pair;
use self::places::Places;
use self::setups::SetupProducts;
use super::planning::{CellSource, NamedBy, PathRole, PrivateCopy, Resolver};
use crate::disk::real_place;
use crate::host::digest::change_time;
use crate::host::links::is_native;
use crate::host::listeners::{code_of_servers_at, code_running_in};
use crate::host::user_state;
use crate::languages::Knowledge;
use crate::model::{CellId, ChangeTime, DoubtCause, Placeholder, Writer, text_of};

/// What a session remembers from one traced run to the next.
#[derive(Default)]
pub struct Prover {
    authors: Authors,
    /// The evidence on cells that were traced ahead of their groups, as their services must be.
    pub rehearsed: HashMap<CellId, Observation>,
    contents: Contents,
    setup_products: SetupProducts,
    /// It holds until another side is built.
    knowledge: Option<Rc<Knowledge>>,
}

/// All that the suite says of a cell's work. Only cells that are alike in it can do the same work.
fn recipe_of(source: CellSource) -> String {
    let plan = &source.resolver.plan;
    let cell = &plan.cells[source.cell];
    let names_its_tool = source.uses(&Placeholder::Tool);
    let tool = names_its_tool.then(|| &plan.tools[source.tool].id);
    let service = source
        .service()
        .map(|service| service.start.command.source());
    serde_json::json!([cell.template, cell.conditions, cell.params, tool, service]).to_string()
}

impl Prover {
    /// Whatever changes from now on is this author's work.
    pub fn begin(&mut self, author: Author) {
        if let Author::Build(_) = author {
            self.knowledge = None;
        }
        self.authors.begin(author);
    }

    pub fn end(&mut self) {
        self.authors.end();
    }

    /// Notes what the setup of a revision's cell, which has just ended, has made outside its copy.
    pub fn note_setup(&mut self, source: CellSource) {
        let places = Places::of(source.resolver, source.tool);
        let named = NamedData::of(source, &places);
        self.setup_products.note(&named, &places, &self.authors);
    }

    /// What the languages know of the sides' files.
    pub fn knowledge(&mut self, resolver: &Resolver) -> Rc<Knowledge> {
        let learn = || {
            let places: Vec<_> = resolver.copies.values().map(PrivateCopy::place).collect();
            Rc::new(Knowledge::of(&places))
        };
        Rc::clone(self.knowledge.get_or_insert_with(learn))
    }

    /// Examines what a side has used. That must be done before a hook changes its files.
    pub fn observe(
        &mut self,
        source: CellSource,
        mut usage: Usage,
        build_uses: &[(PathBuf, ChangeTime)],
    ) -> Observation {
        let resolver = source.resolver;
        let places = Places::of(resolver, source.tool);
        if usage.obstacle.is_some() {
            for named in source.named_paths() {
                if named.by == NamedBy::Timed {
                    usage.add_named(&real_place(&named.path), named.role != PathRole::Data);
                }
            }
        }
        // A server that a setup or the user has started does a part of the side's work.
        for address in std::mem::take(&mut usage.servers) {
            for file in code_of_servers_at(&address) {
                usage.add_named(&file, true);
            }
        }
        // One may be reached by no socket, but by a named pipe or shared memory.
        if source.service().is_none() {
            for file in code_running_in(&places.top) {
                usage.add_named(&file, true);
                usage.has_connected = true;
                usage.has_native_server |= is_native(&file);
            }
        }
        for (path, used) in &usage.paths {
            if used.is_changed && !path.starts_with(&places.top) {
                self.authors.note_writer(path, source.tool);
            }
        }

        let circumstances = Circumstances {
            recipe: recipe_of(source),
            has_service: source.service().is_some(),
            build_uses,
        };
        let knowledge = self.knowledge(resolver);
        let mut examiner = Examiner {
            plan: &resolver.plan,
            places: &places,
            named: &NamedData::of(source, &places),
            laid_in: &resolver.same_paths(source.tool),
            authors: &self.authors,
            setup_products: &self.setup_products,
            knowledge: &knowledge,
            contents: &mut self.contents,
        };
        Observation::of(&usage, &circumstances, &mut examiner)
    }

    /// Casts the doubts that show once every side of a group has run. `pairs` has each cell that is to be
    /// set against another, with that other.
    pub fn compare(
        &mut self,
        resolver: &Resolver,
        observed: &mut IndexMap<CellId, Observation>,
        pairs: &[(CellId, CellId)],
    ) {
        for observation in observed.values_mut() {
            self.check_later_writes(resolver, observation);
        }
        for (cell, reference) in pairs {
            let (Some(own), Some(theirs)) = (observed.get(cell), observed.get(reference)) else {
                continue;
            };
            let harness = resolver.plan.group_of(*cell).harness.as_ref();
            let judges_only_results = harness.is_some_and(|harness| harness.judges_only_results);
            let mut doubts = self.doubts_on_pair(resolver, [own, theirs], judges_only_results);
            // The user's install may suit either side.
            doubts.extend(self.unmet_pin(resolver, [own, theirs]));
            if doubts.is_empty() {
                doubts.extend(self.unmet_pin(resolver, [theirs, own]));
            }
            let mut pair = Pair {
                sides: [own, theirs],
                contents: &mut self.contents,
            };
            observed[cell].edited_inputs = pair.edited_inputs_of_work_tree();
            for (file, cause) in doubts {
                observed[cell].cast(&file, cause);
            }
        }

        for observation in observed.values_mut() {
            for doubt in &mut observation.doubts {
                doubt.is_allowed = resolver.suite.allow.contains(&doubt.kind());
            }
            // A side that may run another's code has not shown what its own would do.
            if !observation.doubts.is_empty() {
                observation.digest = None;
            }
            remember_shared_files(observation);
        }
    }

    /// A side that ran first would use in every round what a later one has written since.
    fn check_later_writes(&self, resolver: &Resolver, observation: &mut Observation) {
        for path in std::mem::take(&mut observation.exposed) {
            if path.is_file()
                && let Some(changed) = change_time(&path)
                && let Some(author @ Author::Run(_)) = self.authors.of(&path, changed)
                && let Some(cause) =
                    doubt_on_work_of(author, observation.places.tool, &resolver.plan)
            {
                observation.cast(&path, cause);
            }
        }
    }

    /// An input that the sides' setups have made differently. Where the runs are alike in all else,
    /// the change may lie just there.
    fn differing_setup_product(
        &self,
        resolver: &Resolver,
        observation: &Observation,
    ) -> Option<(PathBuf, DoubtCause)> {
        let mut inputs = observation.files_of(Origin::Input);
        let path = &inputs
            .find(|file| self.setup_products.differ(&file.path))?
            .path;
        let side = self.authors.of(path, change_time(path)?)?.side()?;
        let writer = Writer::Setup(resolver.plan.tools[side].id.clone());
        Some((path.clone(), DoubtCause::WrittenBy { writer }))
    }

    /// A package that the first side has used at a version which it rules out, and which the other pins otherwise.
    fn unmet_pin(
        &mut self,
        resolver: &Resolver,
        sides: [&Observation; 2],
    ) -> Option<(PathBuf, DoubtCause)> {
        let used = sides[0].files_of(Origin::Dependency);
        let used: Vec<PathBuf> = used.map(|file| file.path.clone()).collect();
        let [own, other] = sides.map(|side| resolver.copies[&side.places.tool].place());

        let pin = self.knowledge(resolver).unmet_pin(&used, &own, &other)?;
        let cause = DoubtCause::PinsOtherVersion {
            package: pin.package,
            installed: pin.installed,
        };
        Some((pin.file, cause))
    }

    fn doubts_on_pair(
        &mut self,
        resolver: &Resolver,
        sides: [&Observation; 2],
        judges_only_results: bool,
    ) -> Vec<(PathBuf, DoubtCause)> {
        let [own, theirs] = sides;
        let mut pair = Pair {
            sides,
            contents: &mut self.contents,
        };
        let meant = resolver.own_paths(own.places.tool);
        let measures = Measures {
            sides,
            judges_only_results,
        };
        let mut doubts = pair.changed_inputs(&meant, measures);
        if doubts.is_empty() {
            doubts = measures.changed_compiled_benchmarks(pair.contents, &meant);
        }
        if doubts.is_empty() {
            doubts.extend(pair.stunted_input(&meant));
        }

        let has_doubt = sides.iter().any(|side| !side.doubts.is_empty());
        if !has_doubt && own.digest.is_some() && own.digest == theirs.digest {
            let stand_in = pair.stand_in().or_else(|| pair.older_product());
            doubts.extend(stand_in.or_else(|| pair.installed_program()));

            let brought = sides
                .iter()
                .flat_map(|side| resolver.data_laid_in_from(side.places.tool));
            doubts.extend(pair.laid_in_change(&Vec::from_iter(brought)));
            doubts.extend(self.differing_setup_product(resolver, own));
        }
        doubts
    }
}

/// A later run would find these files old, and take them for nobody's. Its doubt must not vanish so.
fn remember_shared_files(observation: &Observation) {
    let with_time = |path: &PathBuf| Some((text_of(path), change_time(path)?));
    let shared = observation.shared.iter().filter_map(with_time);
    user_state::note_files_shared_by_sides(shared.collect());
}
