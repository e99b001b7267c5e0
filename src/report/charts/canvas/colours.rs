//! The colours of the charts.

use plotters::style::RGBColor;

pub const INK: RGBColor = RGBColor(0x1f, 0x29, 0x37);
pub const MUTED: RGBColor = RGBColor(0x5b, 0x65, 0x73);
pub const GRID: RGBColor = RGBColor(0xe3, 0xe6, 0xea);

/// Okabe and Ito's colours, which people with each kind of colour blindness can tell apart.
const STANDARD_COLOURS: [u32; 8] = [
    0x0072b2, 0xe69f00, 0x009e73, 0xcc79a7, 0x56b4e9, 0xd55e00, 0x555555, 0xf0e442,
];

/// The colours by which tools are told apart, in the order in which they are given out.
pub struct Palette(Vec<RGBColor>);

impl Palette {
    /// A suite's own colours, as `#rrggbb`, come first.
    pub fn new(own: &[String]) -> Self {
        let mut codes: Vec<u32> = own.iter().filter_map(|text| code_of(text)).collect();
        for standard in STANDARD_COLOURS {
            if !codes.contains(&standard) {
                codes.push(standard);
            }
        }
        Self(codes.into_iter().map(colour_of).collect())
    }

    /// The colours start again once they are used up.
    pub fn colour(&self, index: usize) -> RGBColor {
        self.0[index % self.0.len()]
    }
}

fn code_of(text: &str) -> Option<u32> {
    let digits = text.strip_prefix('#')?;
    u32::from_str_radix(digits, 16).ok()
}

fn colour_of(code: u32) -> RGBColor {
    let [_, red, green, blue] = code.to_be_bytes();
    RGBColor(red, green, blue)
}
