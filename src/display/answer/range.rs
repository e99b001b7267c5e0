//! Several figures, told by the least and the greatest of them.

/// `1.2 to 1.5`, or one figure where the ends read alike. There is none without values.
pub fn range_words(values: &[f64], show: impl Fn(f64) -> String) -> Option<String> {
    let least = show(values.iter().copied().reduce(f64::min)?);
    let greatest = show(values.iter().copied().reduce(f64::max)?);
    if least == greatest {
        return Some(least);
    }
    Some(format!("{least} to {greatest}"))
}
