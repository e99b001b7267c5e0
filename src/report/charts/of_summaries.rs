//! Charts from summary rows alone. Those hold no samples, so these show no interval and give no verdict.

use anyhow::Result;
use indexmap::{IndexMap, IndexSet};

use super::bars::{self, Axis, Bar, Cluster, Row};
use super::canvas::{Frame, Palette};
use super::{Gallery, axis_title, metric_words};
use crate::model::statistics::{Estimate, median};
use crate::model::text::counted;
use crate::model::units::{SECONDS, format_ratio, format_value, significant};
use crate::report::better_word;
use crate::report::summaries::{Figures, Key, Setting, Summaries};

const FOOTNOTE: &str = "From a summary, which holds no samples: medians of passing rows only, with no interval.";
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
        self.names().iter().any(|known| known.eq_ignore_ascii_case(name))
    }
}

struct Search<'a> {
    key: &'a Key,
    phase: &'a str,
    sink: &'a str,
    figures: &'a Figures,
}

struct Drawing<'a> {
    summaries: &'a Summaries,
    labels: &'a [(String, String)],
    palette: Palette,
    gallery: Gallery,
}

/// `labels` pairs a tool with the text to show for it.
pub fn of_summaries(summaries: &Summaries, labels: &[(String, String)]) -> Result<Gallery> {
    let mut drawing = Drawing { summaries, labels, palette: Palette::new(&[]), gallery: Gallery::default() };
    drawing.duel("head-to-head-vs-everything", Searcher::Everything)?;
    drawing.duel("daemon-hot-vs-cpp", Searcher::Cpp)?;
    drawing.throughput()?;
    drawing.stages()?;
    let searchers = [Searcher::Uffs, Searcher::Everything, Searcher::Cpp];
    let is_searcher = |name: &str| searchers.iter().any(|searcher| searcher.is_named(name));
    let strangers =
        summaries.keys().filter(|key| matches!(key.setting, Setting::Uffs { .. }) && !is_searcher(&key.tool));
    for tool in IndexSet::<&String>::from_iter(strangers.map(|key| &key.tool)) {
        drawing.gallery.remarks.push(format!("`{tool}` is not charted: it is not UFFS, UFFS-C++ or Everything."));
    }
    for (tool, _) in labels {
        if !is_searcher(tool) && !summaries.keys().any(|key| key.tool.eq_ignore_ascii_case(tool)) {
            drawing.gallery.remarks.push(format!("The label for `{tool}` is not used: no row has that tool."));
        }
    }
    Ok(drawing.gallery)
}

fn bar(value: f64, text: String) -> Vec<Option<Bar>> {
    vec![Some(Bar { estimate: Estimate { value, interval: None }, text })]
}

fn drives(key: &Key) -> String {
    key.target.replace(',', "+")
}

impl<'a> Drawing<'a> {
    fn label(&self, usual: &str, is_named: impl Fn(&str) -> bool) -> String {
        self.labels.iter().rfind(|(tool, _)| is_named(tool)).map_or(usual, |(_, label)| label).to_owned()
    }

    fn searcher_label(&self, searcher: Searcher) -> String {
        self.label(searcher.names()[0], |name| searcher.is_named(name))
    }

    fn searches(&self, searcher: Searcher) -> impl Iterator<Item = Search<'a>> + use<'a> {
        self.summaries.iter().filter_map(move |(key, figures)| match &key.setting {
            Setting::Uffs { phase, sink } if searcher.is_named(&key.tool) => {
                Some(Search { key, phase, sink, figures: figures.as_ref()? })
            }
            _ => None,
        })
    }

    /// Adds a chart whose name is fixed, so that it is never split.
    fn add_whole(&mut self, name: &str, frame: &Frame, axis: Axis, clusters: &[Cluster]) -> Result<()> {
        let (axes, page) = ([axis], (!clusters.is_empty()).then_some(clusters));
        self.gallery.add(name, frame, page, |frame, clusters| bars::render(frame, &axes, clusters))
    }

    /// UFFS with its daemon hot, against another tool on the same drive, pattern and sink.
    fn duel(&mut self, name: &str, rival: Searcher) -> Result<()> {
        let mut rivals = IndexMap::new();
        // The C++ tool reads the whole volume in any phase. Its hot row is the one to use, if it has one.
        for search in self.searches(rival).filter(|search| search.phase == HOT || rival == Searcher::Cpp) {
            let place = (&search.key.target, &search.key.case, search.sink);
            if search.phase == HOT || !rivals.contains_key(&place) {
                rivals.insert(place, search.figures.median);
            }
        }
        let pairs = self
            .searches(Searcher::Uffs)
            .filter(|own| own.phase == HOT)
            .filter_map(|own| rivals.get(&(&own.key.target, &own.key.case, own.sink)).map(|theirs| (own, *theirs)));
        let pairs: Vec<(Search, f64)> = pairs.collect();
        let quotient =
            |(own, theirs): &(Search, f64)| Some(own.figures.median / theirs).filter(|ratio| ratio.is_normal());
        let has_several_sinks = pairs.iter().any(|(own, _)| own.sink != pairs[0].0.sink);
        let row = |searcher: Searcher, seconds: f64, note: String| Row {
            label: self.searcher_label(searcher),
            colour: self.palette.colour(searcher as usize),
            bars: bar(seconds, format_value(seconds, SECONDS)),
            note,
        };
        let cluster = |pair: &(Search, f64)| {
            let (own, theirs) = pair;
            let sink = if has_several_sinks { format!(" ({})", own.sink) } else { String::new() };
            let note = quotient(pair).map(|ratio| format!("ratio {}", format_ratio(ratio))).unwrap_or_default();
            Cluster {
                caption: format!("{}: {}{sink}", drives(own.key), own.key.case),
                rows: vec![row(Searcher::Uffs, own.figures.median, note), row(rival, *theirs, String::new())],
            }
        };
        let clusters: Vec<Cluster> = pairs.iter().map(cluster).collect();
        let (own, theirs) = (self.searcher_label(Searcher::Uffs), self.searcher_label(rival));
        let wins = pairs.iter().filter(|(own, theirs)| own.figures.median < *theirs).count();
        let ratio = median(&Vec::from_iter(pairs.iter().filter_map(quotient)));
        let subtitle = format!(
            "{own} has a lower median than {theirs} in {wins} of {}{}.",
            counted(pairs.len(), "cell"),
            ratio.map(|ratio| format!("; the median ratio is {}", significant(ratio))).unwrap_or_default()
        );
        if !pairs.is_empty() {
            self.gallery.remarks.push(subtitle.clone());
        }
        if rivals.len() > pairs.len() {
            let rows = counted(rivals.len() - pairs.len(), "row");
            self.gallery
                .remarks
                .push(format!("Not charted: {rows} of {theirs} with no passing HOT row of {own} to match."));
        }
        let frame = Frame { title: format!("{own}, hot, against {theirs}"), subtitle, footnote: FOOTNOTE.to_owned() };
        let axis = Axis::Amount { title: "median wall time".to_owned(), unit: SECONDS.to_owned() };
        self.add_whole(name, &frame, axis, &clusters)
    }

    fn throughput(&mut self) -> Result<()> {
        let scans = self.searches(Searcher::Uffs).filter(|scan| scan.phase == HOT && scan.key.case == "full_scan");
        let mut by_sink: IndexMap<&str, Vec<Row>> = IndexMap::new();
        for Search { key, sink, figures, .. } in scans {
            let Some(rows) = figures.rows.filter(|rows| (rows / figures.median).is_normal()) else { continue };
            let millions = rows / figures.median / 1e6;
            by_sink.entry(sink).or_default().push(Row {
                label: drives(key),
                colour: self.palette.colour(Searcher::Uffs as usize),
                bars: bar(millions, significant(millions)),
                note: format!("{} rows in {}", format_value(rows, ""), format_value(figures.median, SECONDS)),
            });
        }
        // A count delivers no rows, and beside a scan that does it would flatter the tool.
        if by_sink.len() > 1 {
            by_sink.shift_remove("count");
        }
        let clusters = by_sink.into_iter().map(|(sink, rows)| Cluster { caption: format!("sink: {sink}"), rows });
        let frame = Frame {
            title: format!("{}, hot: full-scan throughput", self.searcher_label(Searcher::Uffs)),
            subtitle: "Rows over the median time of a search for everything, by drive; higher is better.".to_owned(),
            footnote: FOOTNOTE.to_owned(),
        };
        let axis = Axis::Amount { title: "million rows a second".to_owned(), unit: String::new() };
        self.add_whole("full-scan-throughput", &frame, axis, &Vec::from_iter(clusters))
    }

    /// A chart for each stage and metric of benchgate's own summaries.
    fn stages(&mut self) -> Result<()> {
        let tools: IndexSet<&String> = self.summaries.keys().map(|key| &key.tool).collect();
        let has_several_targets =
            IndexSet::<&String>::from_iter(self.summaries.keys().map(|key| &key.target)).len() > 1;
        let mut charts: IndexMap<_, (_, IndexMap<String, Vec<Row>>)> = IndexMap::new();
        for (key, figures) in self.summaries {
            let (Setting::Standard { stage, parameters }, Some(figures)) = (&key.setting, figures) else { continue };
            let metric = &figures.metric;
            let target = if has_several_targets { format!("on {}", key.target) } else { String::new() };
            let caption =
                Vec::from_iter([key.case.as_str(), parameters, &target].into_iter().filter(|part| !part.is_empty()));
            let chart = (stage.to_lowercase(), metric.name.to_lowercase(), &metric.unit);
            let (_, clusters) = charts.entry(chart).or_insert(((stage, metric), IndexMap::new()));
            clusters.entry(caption.join(" ")).or_default().push(Row {
                label: self.label(&key.tool, |name| name.eq_ignore_ascii_case(&key.tool)),
                colour: self.palette.colour(tools.get_index_of(&key.tool).unwrap_or(0)),
                bars: bar(figures.median, format_value(figures.median, &metric.unit)),
                note: String::new(),
            });
        }
        for ((stage, metric), clusters) in charts.into_values() {
            let frame = Frame {
                title: format!("{stage}: {}", metric_words(&metric.name)),
                subtitle: format!("Medians; {} is better.", better_word(metric.better)),
                footnote: FOOTNOTE.to_owned(),
            };
            let axes = [Axis::Amount { title: axis_title(metric), unit: metric.unit.clone() }];
            let pages = bars::pages(clusters.into_iter().map(|(caption, rows)| Cluster { caption, rows }).collect());
            let name = format!("{stage} {}", metric.name);
            self.gallery.add(&name, &frame, pages, |frame, page| bars::render(frame, &axes, &page))?;
        }
        Ok(())
    }
}
