//! The three charts of their report, from summary rows.

use anyhow::Result;
use indexmap::{IndexMap, IndexSet};

use super::summaries::Setting;
use crate::analysis::median_quotient;
use crate::model::{Better, SECONDS, counted, format_ratio, format_value, significant};
use crate::report::charts::bars::{self, Axis, Bar, Cluster, Row};
use crate::report::charts::canvas::{Frame, Palette};
use crate::report::charts::gallery::Gallery;
use crate::report::sheet::{Figures, Key, Summaries};

const HOT: &str = "hot";

/// The tools of the UFFS benchmarks, in the order of their colours.
#[derive(Clone, Copy, PartialEq)]
enum Searcher {
    Uffs,
    Everything,
    Cpp,
}

impl Searcher {
    /// The first is how it is shown.
    fn names(self) -> &'static [&'static str] {
        match self {
            Self::Uffs => &["UFFS"],
            Self::Everything => &["Everything", "es"],
            Self::Cpp => &["UFFS-C++", "uffs_cpp", "cpp"],
        }
    }

    fn is_named(self, name: &str) -> bool {
        self.names()
            .iter()
            .any(|known| known.eq_ignore_ascii_case(name))
    }
}

struct Search<'a> {
    key: &'a Key<Setting>,
    phase: &'a str,
    sink: &'a str,
    figures: &'a Figures,
}

struct Drawing<'a> {
    summaries: &'a Summaries<Setting>,
    labels: &'a [(String, String)],
    palette: Palette,
    gallery: Gallery,
}

/// `labels` pairs a tool with the text to show for it.
pub fn draw(summaries: &Summaries<Setting>, labels: &[(String, String)]) -> Result<Gallery> {
    let mut drawing = Drawing {
        summaries,
        labels,
        palette: Palette::new(&[]),
        gallery: Gallery::default(),
    };
    drawing.duel("head-to-head-vs-everything", Searcher::Everything)?;
    drawing.duel("daemon-hot-vs-cpp", Searcher::Cpp)?;
    drawing.throughput()?;
    for tool in IndexSet::<_>::from_iter(
        summaries
            .keys()
            .map(|key| &key.tool)
            .filter(|tool| !knows(tool)),
    ) {
        drawing.gallery.remarks.push(format!(
            "`{tool}` is not charted: it is not UFFS, UFFS-C++ or Everything."
        ));
    }
    Ok(drawing.gallery)
}

pub fn knows(tool: &str) -> bool {
    [Searcher::Uffs, Searcher::Everything, Searcher::Cpp]
        .iter()
        .any(|searcher| searcher.is_named(tool))
}

fn drives(key: &Key<Setting>) -> String {
    key.target.replace(',', "+")
}

impl<'a> Drawing<'a> {
    fn label(&self, searcher: Searcher) -> String {
        let given = self
            .labels
            .iter()
            .rfind(|(tool, _)| searcher.is_named(tool));
        given
            .map_or(searcher.names()[0], |(_, label)| label)
            .to_owned()
    }

    fn searches(&self, searcher: Searcher) -> impl Iterator<Item = Search<'a>> + use<'a> {
        self.summaries
            .iter()
            .filter(move |(key, _)| searcher.is_named(&key.tool))
            .filter_map(|(key, figures)| {
                Some(Search {
                    key,
                    phase: &key.setting.phase,
                    sink: &key.setting.sink,
                    figures: figures.as_ref()?,
                })
            })
    }

    /// Adds a chart whose name is fixed, so that it is never split.
    fn add_whole(
        &mut self,
        name: &str,
        frame: &Frame,
        axis: Axis,
        clusters: &[Cluster],
    ) -> Result<()> {
        let axes = [axis];
        let page = (!clusters.is_empty()).then_some(clusters);
        self.gallery.add(name, frame, page, |frame, clusters| {
            bars::render(frame, &axes, clusters)
        })
    }

    /// UFFS with its daemon hot, against another tool on the same drive, pattern and sink.
    fn duel(&mut self, name: &str, rival: Searcher) -> Result<()> {
        let mut rivals = IndexMap::new();
        // The C++ tool reads the whole volume in any phase. Its hot row is the one to use, if it has one.
        for search in self
            .searches(rival)
            .filter(|search| search.phase == HOT || rival == Searcher::Cpp)
        {
            let place = (&search.key.target, &search.key.case, search.sink);
            if search.phase == HOT || !rivals.contains_key(&place) {
                rivals.insert(place, search.figures.median);
            }
        }
        let with_rival = |own: Search<'a>| {
            rivals
                .get(&(&own.key.target, &own.key.case, own.sink))
                .map(|it| (own, *it))
        };
        let pairs = Vec::from_iter(
            self.searches(Searcher::Uffs)
                .filter(|own| own.phase == HOT)
                .filter_map(with_rival),
        );
        let quotient = |(own, theirs): &(Search, f64)| {
            Some(own.figures.median / theirs).filter(|ratio| ratio.is_normal())
        };
        let has_several_sinks = pairs.iter().any(|(own, _)| own.sink != pairs[0].0.sink);
        let row = |searcher: Searcher, seconds: f64, note: String| Row {
            label: self.label(searcher),
            colour: self.palette.colour(searcher as usize),
            bars: Bar::alone(seconds, format_value(seconds, SECONDS)),
            note,
        };
        let cluster = |pair: &(Search, f64)| {
            let (own, theirs) = pair;
            let sink = if has_several_sinks {
                format!(" ({})", own.sink)
            } else {
                String::new()
            };
            let note = quotient(pair)
                .map(|ratio| format!("ratio {}", format_ratio(ratio)))
                .unwrap_or_default();
            Cluster {
                caption: format!("{}: {}{sink}", drives(own.key), own.key.case),
                rows: vec![
                    row(Searcher::Uffs, own.figures.median, note),
                    row(rival, *theirs, String::new()),
                ],
            }
        };
        let clusters: Vec<Cluster> = pairs.iter().map(cluster).collect();
        let [own, theirs] = [Searcher::Uffs, rival].map(|searcher| self.label(searcher));
        let wins = pairs
            .iter()
            .filter(|(own, theirs)| own.figures.median < *theirs)
            .count();
        let ratio = median_quotient(
            pairs
                .iter()
                .map(|(own, theirs)| (own.figures.median, *theirs)),
        );
        let ratio = ratio
            .map(|ratio| format!("; the median ratio is {}", significant(ratio)))
            .unwrap_or_default();
        let cells = counted(pairs.len(), "cell");
        let subtitle =
            format!("{own} has a lower median than {theirs} in {wins} of {cells}{ratio}.");
        if !pairs.is_empty() {
            self.gallery.remarks.push(subtitle.clone());
        }
        if rivals.len() > pairs.len() {
            let rows = counted(rivals.len() - pairs.len(), "row");
            let remark = format!(
                "Not charted: {rows} of {theirs} with no passing HOT row of {own} to match."
            );
            self.gallery.remarks.push(remark);
        }
        let frame = Frame::of_summary(format!("{own}, hot, against {theirs}"), subtitle);
        let axis = Axis::Amount {
            title: "median wall time".to_owned(),
            unit: SECONDS.to_owned(),
            better: Better::Lower,
        };
        self.add_whole(name, &frame, axis, &clusters)
    }

    fn throughput(&mut self) -> Result<()> {
        let scans = self
            .searches(Searcher::Uffs)
            .filter(|scan| scan.phase == HOT && scan.key.case == "full_scan");
        let mut by_sink: IndexMap<&str, Vec<Row>> = IndexMap::new();
        for Search {
            key, sink, figures, ..
        } in scans
        {
            let Some(rows) = figures
                .rows
                .filter(|rows| (rows / figures.median).is_normal())
            else {
                continue;
            };
            let millions = rows / figures.median / 1e6;
            by_sink.entry(sink).or_default().push(Row {
                label: drives(key),
                colour: self.palette.colour(Searcher::Uffs as usize),
                bars: Bar::alone(millions, significant(millions)),
                note: format!(
                    "{} rows in {}",
                    format_value(rows, ""),
                    format_value(figures.median, SECONDS)
                ),
            });
        }
        // A count delivers no rows, and beside a scan that does it would flatter the tool.
        if by_sink.len() > 1 {
            by_sink.shift_remove("count");
        }
        let clusters = by_sink.into_iter().map(|(sink, rows)| Cluster {
            caption: format!("sink: {sink}"),
            rows,
        });
        let title = format!("{}, hot: full-scan throughput", self.label(Searcher::Uffs));
        let subtitle =
            "Rows over the median time of a search for everything, by drive; higher is better.";
        let frame = Frame::of_summary(title, subtitle.to_owned());
        let axis = Axis::Amount {
            title: "million rows a second".to_owned(),
            unit: String::new(),
            better: Better::Higher,
        };
        self.add_whole(
            "full-scan-throughput",
            &frame,
            axis,
            &Vec::from_iter(clusters),
        )
    }
}
