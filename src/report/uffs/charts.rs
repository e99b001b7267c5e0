//! The three charts of the UFFS report, from summary rows.

use anyhow::Result;
use indexmap::{IndexMap, IndexSet};
use plotters::style::RGBColor;

use super::summaries::Setting;
use crate::analysis::median_quotient;
use crate::model::{Better, SECONDS, counted, format_ratio, format_value, significant};
use crate::report::charts::bars::{self, Axis, Bar, Cluster, Row};
use crate::report::charts::canvas::{Frame, Palette};
use crate::report::charts::gallery::Gallery;
use crate::report::sheet::{Figures, Key, Summaries};

/// The tools of the UFFS benchmarks, in the order of their colours.
#[derive(Clone, Copy, PartialEq)]
enum Tool {
    Uffs,
    Everything,
    Cpp,
}

impl Tool {
    const ALL: [Self; 3] = [Self::Uffs, Self::Everything, Self::Cpp];

    /// The names that it goes by. The first is how it is shown.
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

    fn colour(self) -> RGBColor {
        Palette::new(&[]).colour(self as usize)
    }
}

/// A row that has passed: one query of one tool.
#[derive(Clone, Copy)]
struct Query<'a> {
    key: &'a Key<Setting>,
    figures: &'a Figures,
}

/// What two queries must have in common to be compared.
#[derive(PartialEq, Eq, Hash)]
struct Task<'a> {
    drives: &'a str,
    pattern: &'a str,
    sink: &'a str,
}

impl<'a> Query<'a> {
    fn is_hot(self) -> bool {
        self.key.setting.phase == "hot"
    }

    fn sink(self) -> &'a str {
        &self.key.setting.sink
    }

    fn task(self) -> Task<'a> {
        Task {
            drives: &self.key.target,
            pattern: &self.key.case,
            sink: self.sink(),
        }
    }

    /// `C+D`.
    fn drives_label(self) -> String {
        self.key.target.replace(',', "+")
    }
}

/// A hot query of UFFS, with the median seconds that it and a rival take for it.
struct Pair<'a> {
    query: Query<'a>,
    own: f64,
    theirs: f64,
}

/// The three charts, while they are drawn.
struct Drawing<'a> {
    summaries: &'a Summaries<Setting>,
    labels: &'a [(String, String)],
    gallery: Gallery,
}

/// Draws those of the charts for which there are rows. `labels` pairs a tool with the text to show for it.
pub fn draw(summaries: &Summaries<Setting>, labels: &[(String, String)]) -> Result<Gallery> {
    let mut drawing = Drawing {
        summaries,
        labels,
        gallery: Gallery::default(),
    };
    drawing.add_head_to_head("head-to-head-vs-everything", Tool::Everything)?;
    drawing.add_head_to_head("daemon-hot-vs-cpp", Tool::Cpp)?;
    drawing.add_throughput()?;

    let mut gallery = drawing.gallery;
    let tools: IndexSet<&String> = summaries.keys().map(|key| &key.tool).collect();
    for tool in tools {
        if !knows(tool) {
            gallery.remarks.push(format!(
                "`{tool}` is not charted: it is not UFFS, UFFS-C++ or Everything."
            ));
        }
    }
    Ok(gallery)
}

/// Whether this is a name of one of the tools that the charts show.
pub fn knows(tool: &str) -> bool {
    Tool::ALL.iter().any(|known| known.is_named(tool))
}

impl<'a> Drawing<'a> {
    /// Of several labels for one tool, the last is used.
    fn label(&self, tool: Tool) -> String {
        match self.labels.iter().rfind(|(name, _)| tool.is_named(name)) {
            Some((_, label)) => label.clone(),
            None => tool.names()[0].to_owned(),
        }
    }

    fn queries(&self, tool: Tool) -> Vec<Query<'a>> {
        let mut queries = Vec::new();
        for (key, figures) in self.summaries {
            if tool.is_named(&key.tool)
                && let Some(figures) = figures
            {
                queries.push(Query { key, figures });
            }
        }
        queries
    }

    /// Adds a chart whose name is fixed, so that it is never split.
    fn add_whole(
        &mut self,
        name: &str,
        frame: &Frame,
        axis: Axis,
        clusters: &[Cluster],
    ) -> Result<()> {
        if clusters.is_empty() {
            return Ok(());
        }
        let axes = [axis];
        self.gallery.add(name, frame, [clusters], |frame, page| {
            bars::render(frame, &axes, page)
        })
    }

    /// UFFS with its daemon hot, against another tool on the same drive, pattern and sink.
    fn add_head_to_head(&mut self, name: &str, rival: Tool) -> Result<()> {
        let medians_of_rival = self.medians_of_rival(rival);
        let mut pairs = Vec::new();
        for query in self.queries(Tool::Uffs) {
            if query.is_hot()
                && let Some(theirs) = medians_of_rival.get(&query.task())
            {
                pairs.push(Pair {
                    query,
                    own: query.figures.median,
                    theirs: *theirs,
                });
            }
        }

        let own_label = self.label(Tool::Uffs);
        let their_label = self.label(rival);
        let score = score_words(&pairs, &own_label, &their_label);
        if !pairs.is_empty() {
            self.gallery.remarks.push(score.clone());
        }
        if medians_of_rival.len() > pairs.len() {
            let rows = counted(medians_of_rival.len() - pairs.len(), "row");
            self.gallery.remarks.push(format!(
                "Not charted: {rows} of {their_label} with no passing HOT row of {own_label} to match."
            ));
        }

        let sinks: IndexSet<&str> = pairs.iter().map(|pair| pair.query.sink()).collect();
        let clusters: Vec<Cluster> = pairs
            .iter()
            .map(|pair| self.cluster_of_pair(pair, rival, sinks.len() > 1))
            .collect();
        let frame = Frame::of_summary(format!("{own_label}, hot, against {their_label}"), score);
        let axis = Axis::Amount {
            title: "median wall time".to_owned(),
            unit: SECONDS.to_owned(),
            better: Better::Lower,
        };
        self.add_whole(name, &frame, axis, &clusters)
    }

    /// The medians that the hot queries of UFFS are set against.
    fn medians_of_rival(&self, rival: Tool) -> IndexMap<Task<'a>, f64> {
        let mut medians = IndexMap::new();
        for query in self.queries(rival) {
            if query.is_hot() {
                medians.insert(query.task(), query.figures.median);
            } else if rival == Tool::Cpp {
                // The C++ tool reads the whole volume in any phase, so another row will do if it has no hot one.
                medians.entry(query.task()).or_insert(query.figures.median);
            }
        }
        medians
    }

    fn cluster_of_pair(&self, pair: &Pair, rival: Tool, names_sink: bool) -> Cluster {
        let query = pair.query;
        let mut caption = format!("{}: {}", query.drives_label(), query.key.case);
        if names_sink {
            caption += &format!(" ({})", query.sink());
        }

        let mut own_row = self.row_of_time(Tool::Uffs, pair.own);
        let ratio = pair.own / pair.theirs;
        if ratio.is_normal() {
            own_row.note = format!("ratio {}", format_ratio(ratio));
        }
        Cluster {
            caption,
            rows: vec![own_row, self.row_of_time(rival, pair.theirs)],
        }
    }

    fn row_of_time(&self, tool: Tool, seconds: f64) -> Row {
        Row {
            label: self.label(tool),
            colour: tool.colour(),
            bars: Bar::alone(seconds, format_value(seconds, SECONDS)),
            note: String::new(),
        }
    }

    /// How many rows a second a hot full scan of UFFS delivers, on each drive.
    fn add_throughput(&mut self) -> Result<()> {
        let mut by_sink: IndexMap<&str, Vec<Row>> = IndexMap::new();
        for query in self.queries(Tool::Uffs) {
            if query.is_hot()
                && query.key.case == "full_scan"
                && let Some(row) = row_of_throughput(query)
            {
                by_sink.entry(query.sink()).or_default().push(row);
            }
        }
        // A count delivers no rows, and beside a scan that does it would flatter the tool.
        if by_sink.len() > 1 {
            by_sink.shift_remove("count");
        }

        let mut clusters = Vec::new();
        for (sink, rows) in by_sink {
            let caption = format!("sink: {sink}");
            clusters.push(Cluster { caption, rows });
        }
        let title = format!("{}, hot: full-scan throughput", self.label(Tool::Uffs));
        let subtitle =
            "Rows over the median time of a search for everything, by drive; higher is better.";
        let frame = Frame::of_summary(title, subtitle.to_owned());
        let axis = Axis::Amount {
            title: "million rows a second".to_owned(),
            unit: String::new(),
            better: Better::Higher,
        };
        self.add_whole("full-scan-throughput", &frame, axis, &clusters)
    }
}

/// In how many of the pairs UFFS is ahead, and by what ratio in the middle one.
fn score_words(pairs: &[Pair], own_label: &str, their_label: &str) -> String {
    let wins = pairs.iter().filter(|pair| pair.own < pair.theirs).count();
    let cells = counted(pairs.len(), "cell");
    let score = format!("{own_label} has a lower median than {their_label} in {wins} of {cells}");

    match median_quotient(pairs.iter().map(|pair| (pair.own, pair.theirs))) {
        Some(ratio) => format!("{score}; the median ratio is {}.", significant(ratio)),
        None => format!("{score}."),
    }
}

/// There is none for a scan that has no rows, or that took no time.
fn row_of_throughput(scan: Query) -> Option<Row> {
    let rows = scan.figures.rows?;
    let seconds = scan.figures.median;
    let rows_a_second = rows / seconds;
    if !rows_a_second.is_normal() {
        return None;
    }

    let millions = rows_a_second / 1e6;
    Some(Row {
        label: scan.drives_label(),
        colour: Tool::Uffs.colour(),
        bars: Bar::alone(millions, significant(millions)),
        note: format!(
            "{} rows in {}",
            format_value(rows, ""),
            format_value(seconds, SECONDS)
        ),
    })
}
