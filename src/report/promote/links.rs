//! The relative links of a Markdown page, changed for its new place.

use lazy_regex::{Captures, Lazy, Regex, lazy_regex};

/// Code, which is left alone, or else what leads up to a link's target, and the target.
static LINK: Lazy<Regex> = lazy_regex!(
    r#"``.*?``|`[^`]*`|(\]\(\s*<|\]\(\s*|^ {0,3}\[[^\]^]+\]:\s*<?|\b(?:src|href|srcset)=["'])([^\s)>"']+)"#
);

/// The page with each relative link's target passed through `change`. Every other byte stays.
pub fn rewrite(page: &str, mut change: impl FnMut(&str) -> String) -> String {
    let mut open_fence: Option<&str> = None;
    let mut rewritten = String::new();
    for line in page.split_inclusive('\n') {
        let fence = fence_of(line);
        if open_fence.is_none() && fence.is_none() {
            rewritten +=
                &LINK.replace_all(line, |found: &Captures| rewrite_link(found, &mut change));
            continue;
        }

        rewritten += line;
        match (open_fence, fence) {
            (None, _) => open_fence = fence,
            (Some(open), Some(closing)) if closing.starts_with(open) => open_fence = None,
            (Some(_), _) => {}
        }
    }
    rewritten
}

/// The targets of the page's relative links.
pub fn targets(page: &str) -> Vec<String> {
    let mut targets = Vec::new();
    rewrite(page, |target| {
        targets.push(target.to_owned());
        String::new()
    });
    targets
}

/// The signs with which this line opens or closes a block of code, if it does.
fn fence_of(line: &str) -> Option<&str> {
    let text = line.trim_start();
    for sign in ['`', '~'] {
        let rest = text.trim_start_matches(sign);
        let fence = &text[..text.len() - rest.len()];
        if fence.len() >= 3 && !rest.contains('`') {
            return Some(fence);
        }
    }
    None
}

/// What takes the place of one match of [`LINK`].
fn rewrite_link(found: &Captures, change: &mut impl FnMut(&str) -> String) -> String {
    let target = match found.get(2) {
        Some(target) if is_relative(target.as_str()) => target.as_str(),
        _ => return found[0].to_owned(),
    };

    let lead = &found[1];
    format!("{lead}{}", change(target.trim_start_matches("./")))
}

fn is_relative(target: &str) -> bool {
    let first_part = target.split(['/', '#', '?']).next().unwrap_or_default();
    let has_scheme = first_part.contains(':');
    !has_scheme && !target.starts_with(['/', '#'])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_relative_links_outside_code_change() {
        let page = "![a](c/a.svg \"t\") [b](https://x.example/) [c](#top) `[d](d)` [`e`](<./e f.md>)\r\n\
                    ```\n[f](f)\n```\n[g]: g.md#h\n[^1]: A note\n<img src=\"i.png\"> [j](mailto:a@x.example)";
        let moved = "![a](../c/a.svg \"t\") [b](https://x.example/) [c](#top) `[d](d)` [`e`](<../e f.md>)\r\n\
                     ```\n[f](f)\n```\n[g]: ../g.md#h\n[^1]: A note\n<img src=\"../i.png\"> [j](mailto:a@x.example)";
        assert_eq!(rewrite(page, |target| format!("../{target}")), moved);
    }
}
