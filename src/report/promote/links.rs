//! The relative links of a Markdown page, changed for its new place.

use lazy_regex::{Captures, Lazy, Regex, lazy_regex};

/// Code, which is left alone, or else what leads up to a link's target, and the target.
static LINK: Lazy<Regex> = lazy_regex!(
    r#"``.*?``|`[^`]*`|(\]\(\s*<|\]\(\s*|^ {0,3}\[[^\]^]+\]:\s*<?|\b(?:src|href|srcset)=["'])([^\s)>"']+)"#
);

fn is_relative(target: &str) -> bool {
    !target.starts_with(['/', '#'])
        && !target
            .split(['/', '#', '?'])
            .next()
            .is_some_and(|first| first.contains(':'))
}

/// The page with each relative link's target passed through `change`. Every other byte stays.
pub fn rewrite(page: &str, mut change: impl FnMut(&str) -> String) -> String {
    let mut open_fence: Option<&str> = None;
    let mut rewritten = String::new();
    for line in page.split_inclusive('\n') {
        let text = line.trim_start();
        let fence =
            ['`', '~'].map(|sign| &text[..text.len() - text.trim_start_matches(sign).len()]);
        let fence = fence
            .into_iter()
            .find(|fence| fence.len() >= 3 && !text[fence.len()..].contains('`'));
        match (open_fence, fence) {
            (None, None) => {
                rewritten += &LINK.replace_all(line, |found: &Captures| match found.get(2) {
                    Some(target) if is_relative(target.as_str()) => {
                        format!(
                            "{}{}",
                            &found[1],
                            change(target.as_str().trim_start_matches("./"))
                        )
                    }
                    _ => found[0].to_owned(),
                });
                continue;
            }
            (None, Some(fence)) => open_fence = Some(fence),
            (Some(open), Some(fence)) if fence.starts_with(open) => open_fence = None,
            _ => {}
        }
        rewritten += line;
    }
    rewritten
}

pub fn targets(page: &str) -> Vec<String> {
    let mut targets = Vec::new();
    rewrite(page, |target| {
        targets.push(target.to_owned());
        String::new()
    });
    targets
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
