//! A draft that a person has edited, as blocks for the page.

use std::collections::HashMap;

use lazy_regex::{regex_is_match, regex_replace_all};
use pulldown_cmark::{CowStr, Event, Options, Parser, Tag, TagEnd, html};

use super::document::Block;
use super::markdown;

/// What stands as benchgate wrote it keeps its block, and so its colours and its chart.
pub fn blocks_of(draft: &str, generated: &[Block]) -> Vec<Block> {
    let draft = draft.replace("\r\n", "\n");
    let definitions = link_definitions(&draft);
    let by_markdown: HashMap<String, &Block> = generated
        .iter()
        .map(|block| (markdown::block(block), block))
        .collect();

    let mut blocks = Vec::new();
    for piece in pieces(&draft) {
        match by_markdown.get(piece) {
            Some(&block) => blocks.push(block.clone()),
            None => blocks.push(as_html(piece, &definitions)),
        }
    }
    blocks
}

fn parser(text: &str) -> Parser<'_> {
    Parser::new_ext(text, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH)
}

/// The lines such as `[1]: https://example.org`, to which any piece of the draft may refer.
fn link_definitions(draft: &str) -> String {
    let parser = parser(draft);
    let definitions: Vec<&str> = parser
        .reference_definitions()
        .iter()
        .map(|(_, link)| &draft[link.span.clone()])
        .collect();
    definitions.join("\n")
}

/// The source of each paragraph, list, table and so on.
fn pieces(text: &str) -> Vec<&str> {
    let mut depth = 0_usize;
    let mut pieces = Vec::new();
    for (event, range) in parser(text).into_offset_iter() {
        if depth == 0 {
            pieces.push(text[range].trim_end());
        }
        match event {
            Event::Start(_) => depth += 1,
            Event::End(_) => depth -= 1,
            _ => {}
        }
    }
    pieces
}

/// `definitions` are those of the links of the whole draft.
fn as_html(piece: &str, definitions: &str) -> Block {
    // Words on the line of a comment would count as part of it.
    let piece = regex_replace_all!(r"(?s)\A(\s*<!--.*?-->[ \t]*)+", piece, "");
    let source = format!("{piece}\n\n{definitions}");

    let mut page = String::new();
    html::push_html(&mut page, parser(&source).map(harmless));
    Block::Prose(page)
}

/// The page runs no script and asks for nothing. So a tag is text, and a picture is a link to itself.
fn harmless(event: Event) -> Event {
    match event {
        Event::InlineHtml(text) if text.starts_with("<!--") => Event::Text("".into()),
        Event::Html(text) | Event::InlineHtml(text) => Event::Text(text),
        Event::Start(Tag::HtmlBlock) => Event::Start(Tag::Paragraph),
        Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::Paragraph),
        Event::Start(
            Tag::Link {
                link_type,
                dest_url,
                title,
                id,
            }
            | Tag::Image {
                link_type,
                dest_url,
                title,
                id,
            },
        ) => Event::Start(Tag::Link {
            link_type,
            dest_url: harmless_address(dest_url),
            title,
            id,
        }),
        Event::End(TagEnd::Image) => Event::End(TagEnd::Link),
        other => other,
    }
}

/// A link may lead to the web, to mail or to a relative path. Any other leads nowhere.
fn harmless_address(address: CowStr) -> CowStr {
    if regex_is_match!(r"(?i)^(https?:|mailto:|[^:]*$)", &address) {
        address
    } else {
        "".into()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::seeded;

    fn page(draft: &str) -> String {
        blocks_of(draft, &[]).iter().map(markdown::block).collect()
    }

    #[test]
    fn words_keep_their_markup_and_lose_their_comments() {
        let draft = "<!-- advice --> **Mine**, with [a link][1]. <!-- aside -->\r\n\r\n[1]: https://example.org\r\n";
        assert_eq!(
            page(draft),
            "<p><strong>Mine</strong>, with <a href=\"https://example.org\">a link</a>. </p>\n"
        );
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn no_draft_gives_a_script_or_a_request(parts in prop::collection::vec(prop::sample::select(vec![
            "<script>", "<img src=x>", "![a](http://b/c)", "[a](javascript:b)", "<javascript:b>", "<!--", "-->", "\n",
            "\n\n", "> ", "- ", "`", "    ", "word", "[a]", "[a]: JavaScript:b",
        ]), 0..12)) {
            let page = page(&parts.concat()).to_lowercase();
            prop_assert!(["<script", "<img", "href=\"javascript"].iter().all(|sign| !page.contains(sign)), "{page}");
        }
    }
}
