//! The values of `-L` and `-P`.

use anyhow::{Context, Result, bail};
use indexmap::IndexMap;

use crate::model::MOST_CELLS;

pub type Parameters = IndexMap<String, Vec<String>>;

/// Values are separated by commas, and `\,` is a comma within one.
fn list(text: &str) -> Vec<String> {
    text.replace("\\,", "\0")
        .split(',')
        .map(|value| value.trim().replace('\0', ","))
        .collect()
}

/// Counted in whole steps of the last decimal place, so that 0.1 three times is 0.3.
fn scan(first: &str, last: &str, step: &str) -> Result<Vec<String>> {
    let texts = [first, last, step].map(str::trim);
    let places = texts
        .iter()
        .map(|text| {
            text.split_once('.')
                .map_or(0, |(_, decimals)| decimals.len())
        })
        .max()
        .unwrap_or(0);
    let scaled = |text: &str| {
        let (whole, decimals) = text.split_once('.').unwrap_or((text, ""));
        let digits = Some(format!("{whole}{decimals:0<places$}"))
            .filter(|_| text.contains(|it: char| it.is_ascii_digit()));
        let number = digits
            .and_then(|digits| digits.parse::<i64>().ok())
            .filter(|_| places <= 18)
            .map(i128::from);
        number.with_context(|| {
            format!(
                "-P: `{text}` is not a decimal number of up to 18 digits. Use -L for other values."
            )
        })
    };
    let [start, end, stride] = [scaled(texts[0])?, scaled(texts[1])?, scaled(texts[2])?];
    if stride <= 0 {
        bail!("-D: a step of {step} would never end the scan. Give a step above 0.");
    } else if start > end {
        bail!("-P: the scan starts at {first}, above its end at {last}. Swap them.");
    } else if (end - start) / stride >= MOST_CELLS as i128 {
        bail!("-P: the scan passes the limit of {MOST_CELLS} cells. Take a larger step with -D.");
    }
    let shown = |number: i128| {
        let (sign, unit) = (
            if number < 0 { "-" } else { "" },
            10_i128.pow(places as u32),
        );
        let (whole, decimals) = (number.abs() / unit, number.abs() % unit);
        if places == 0 {
            number.to_string()
        } else {
            format!("{sign}{whole}.{decimals:0places$}")
        }
    };
    Ok((0..=(end - start) / stride)
        .map(|count| shown(start + count * stride))
        .collect())
}

pub fn read(lists: &[String], scans: &[String], step: Option<&str>) -> Result<Parameters> {
    let listed = lists
        .as_chunks()
        .0
        .iter()
        .map(|[name, values]| Ok((name, list(values))));
    let scans = scans.as_chunks().0.iter();
    let scanned = scans.map(|[name, first, last]| {
        scan(first, last, step.unwrap_or("1")).map(|values| (name, values))
    });
    let mut parameters = Parameters::new();
    for parameter in listed.chain(scanned) {
        let (name, values) = parameter?;
        if parameters.insert(name.clone(), values).is_some() {
            bail!("the parameter `{name}` is given twice. Give each its own name.");
        }
    }
    Ok(parameters)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scan_is_exact_in_decimals() {
        assert_eq!(
            scan("-0.2", ".1", "0.10").unwrap(),
            ["-0.20", "-0.10", "0.00", "0.10"]
        );
        assert_eq!(scan("1", "10", "4").unwrap(), ["1", "5", "9"]);
        assert!(
            ["", ".", "1e3", "NaN", "1.2.3"]
                .iter()
                .all(|text| scan("0", text, "1").is_err())
        );
    }

    #[test]
    fn a_list_may_have_spaces_and_escaped_commas() {
        assert_eq!(list(r"a, b\,c,"), ["a", "b,c", ""]);
    }
}
