//! Splits a long chart of bars into charts that each fit a printed page.

use super::content::Cluster;

const MOST_LINES: usize = 56;
/// A longer cluster is cut into pieces, each of which has the caption again.
const MOST_ROWS_IN_A_PIECE: usize = MOST_LINES - 2;

/// Its rows and its caption.
fn lines_of(cluster: &Cluster) -> usize {
    cluster.rows.len() + 1
}

/// The clusters of each page. The pages are as even in size as can be.
pub fn pages(clusters: &[Cluster]) -> Vec<Vec<Cluster>> {
    let all_lines: usize = clusters.iter().map(lines_of).sum();
    let fewest_pages = all_lines.div_ceil(MOST_LINES).max(1);
    let even_share = all_lines.div_ceil(fewest_pages);

    let mut pages: Vec<Vec<Cluster>> = Vec::new();
    let mut used = 0;
    for piece in clusters.iter().flat_map(pieces_of) {
        let needed = lines_of(&piece);
        let has_room = used < even_share && used + needed <= MOST_LINES;
        if has_room && let Some(page) = pages.last_mut() {
            page.push(piece);
            used += needed;
        } else {
            pages.push(vec![piece]);
            used = needed;
        }
    }
    pages
}

fn pieces_of(cluster: &Cluster) -> impl Iterator<Item = Cluster> {
    cluster
        .rows
        .chunks(MOST_ROWS_IN_A_PIECE)
        .map(|rows| Cluster {
            caption: cluster.caption.clone(),
            rows: rows.to_vec(),
        })
}
