//! A draft that a person has edited, as blocks for the page.

use std::collections::HashMap;

use lazy_regex::{regex_is_match, regex_replace_all};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd, html};

use super::document::Block;
use super::markdown;

fn parser(text: &str) -> Parser<'_> {
    Parser::new_ext(text, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH)
}

/// The source of each paragraph, list, table and so on.
fn pieces(text: &str) -> Vec<&str> {
    let mut depth = 0_usize;
    let mut pieces = Vec::new();
    for (event, range) in parser(text).into_offset_iter() {
        pieces.extend((depth == 0).then(|| text[range].trim_end()));
        match event {
            Event::Start(_) => depth += 1,
            Event::End(_) => depth -= 1,
            _ => {}
        }
    }
    pieces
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
        ) => {
            let is_safe = regex_is_match!(r"(?i)^(https?:|mailto:|[^:]*$)", &dest_url);
            Event::Start(Tag::Link {
                link_type,
                dest_url: if is_safe { dest_url } else { "".into() },
                title,
                id,
            })
        }
        Event::End(TagEnd::Image) => Event::End(TagEnd::Link),
        other => other,
    }
}

/// `definitions` are those of the links of the whole draft.
fn as_html(piece: &str, definitions: &str) -> Block {
    // Words on the line of a comment would count as part of it.
    let piece = regex_replace_all!(r"(?s)\A(\s*<!--.*?-->[ \t]*)+", piece, "");
    let mut page = String::new();
    html::push_html(
        &mut page,
        parser(&format!("{piece}\n\n{definitions}")).map(harmless),
    );
    Block::Prose(page)
}

/// What stands as benchgate wrote it keeps its block, and so its colours and its chart.
pub fn blocks_of(draft: &str, generated: &[Block]) -> Vec<Block> {
    let draft = draft.replace("\r\n", "\n");
    let known = HashMap::<_, _>::from_iter(
        generated
            .iter()
            .map(|block| (markdown::block(block), block)),
    );
    let whole = parser(&draft);
    let definitions = whole
        .reference_definitions()
        .iter()
        .map(|(_, link)| &draft[link.span.clone()]);
    let definitions = Vec::from_iter(definitions).join("\n");
    let block = |piece: &str| {
        known
            .get(piece)
            .map_or_else(|| as_html(piece, &definitions), |block| (*block).clone())
    };
    pieces(&draft).into_iter().map(block).collect()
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
