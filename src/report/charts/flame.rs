//! A differential flame graph. Only a call with a verdict has a colour.

use anyhow::Result;
use plotters::style::RGBColor;

use super::canvas::{BODY, Canvas, Frame, GRID, MARGIN, STRONG};
use crate::analysis::{CallTree, TreeCall, Verdict};
use crate::model::{SECONDS, format_difference};

const ROW_HEIGHT: i32 = 20;
const PADDING: i32 = 4;
/// A narrower call is left out, with all that it calls.
const NARROWEST_CALL: f64 = 2.0;
const NARROWEST_LABEL: i32 = 30;

/// Light tints of two colours that people with each kind of colour blindness can tell apart.
const SLOWER: RGBColor = RGBColor(0xf5, 0xa6, 0x5b);
const FASTER: RGBColor = RGBColor(0x7c, 0xc4, 0xee);

/// A call, and where it is drawn.
struct Placed<'a> {
    call: &'a TreeCall,
    row: i32,
    left: i32,
    right: i32,
}

fn place(tree: &CallTree, width: i32) -> Vec<Placed<'_>> {
    let whole: f64 = tree.roots.iter().map(|root| tree.calls[*root].size).sum();
    let pixels_of_second = f64::from(width - 2 * MARGIN) / whole;

    let mut placed = Vec::new();
    let mut open = vec![(&tree.roots, 0, f64::from(MARGIN))];
    while let Some((siblings, row, mut left)) = open.pop() {
        for call in siblings.iter().map(|position| &tree.calls[*position]) {
            let pixels = call.size * pixels_of_second;
            if pixels >= NARROWEST_CALL {
                placed.push(Placed {
                    call,
                    row,
                    left: left as i32,
                    right: (left + pixels) as i32,
                });
                open.push((&call.callees, row + 1, left));
            }
            left += pixels;
        }
    }
    placed
}

pub fn render(frame: &Frame, tree: &CallTree) -> Result<String> {
    let placed = place(tree, frame.width());
    let rows = placed.iter().map(|one| one.row + 1).max().unwrap_or(0);
    frame.render(rows * ROW_HEIGHT + PADDING, |canvas, top| {
        placed.iter().try_for_each(|one| one.draw(canvas, top))
    })
}

impl Placed<'_> {
    fn draw(&self, canvas: &Canvas, top_of_chart: i32) -> Result<()> {
        let top = top_of_chart + self.row * ROW_HEIGHT;
        let colour = match self.call.verdict {
            Some(Verdict::Slower) => SLOWER,
            Some(Verdict::Faster) => FASTER,
            _ => GRID,
        };
        canvas.block(
            (self.left, top),
            (self.right - 1, top + ROW_HEIGHT - 1),
            colour,
        )?;

        let room = self.right - self.left - 2 * PADDING;
        if room < NARROWEST_LABEL {
            return Ok(());
        }
        let name = &self.call.function.name;
        let change = format_difference(self.call.after - self.call.before, SECONDS);
        let with_change = format!("{name} {change}");
        let (label, font) = match self.call.verdict {
            Some(_) if STRONG.width(&with_change) <= room => (&with_change, STRONG),
            Some(_) => (name, STRONG),
            None => (name, BODY),
        };
        canvas.text(
            &font.fit(label, room),
            (self.left + PADDING, top + ROW_HEIGHT / 2),
            font,
        )
    }
}
