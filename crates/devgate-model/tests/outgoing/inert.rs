use devgate_model::inert::{code_block, code_span, fence, inert, inert_line, inert_title};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

/// What a forge would act on, once it has parsed the Markdown.
fn effects(markdown: &str) -> Vec<String> {
    let (mut effects, mut prose, mut in_code) = (Vec::new(), String::new(), false);
    for event in Parser::new_ext(markdown, Options::ENABLE_TABLES | Options::ENABLE_TASKLISTS) {
        match event {
            Event::Start(Tag::CodeBlock(_)) => in_code = true,
            Event::End(TagEnd::CodeBlock) => in_code = false,
            Event::Text(text) if !in_code => prose.push_str(&text),
            Event::Html(_)
            | Event::InlineHtml(_)
            | Event::TaskListMarker(true)
            | Event::Start(Tag::Link { .. } | Tag::Image { .. }) => {
                effects.push(format!("{event:?}"))
            }
            _ => prose.push(' '),
        }
    }
    effects.extend(
        ["@mira", "#12", "GH-12"].into_iter().filter(|r| prose.contains(r)).map(String::from),
    );
    effects.extend(
        ["<!--", "fixes #12"].into_iter().filter(|r| markdown.contains(r)).map(String::from),
    );
    effects.extend((!prose.contains("END")).then(|| "an open fence".to_owned()));
    effects
}

#[test]
fn ordinary_prose_is_unchanged() {
    let text =
        "Uses `Vec<String>` and `@cache`.\n\n- **one** & two\n  1. three\n\n```\nif a < b {}\n```";
    assert_eq!(inert(text), text);
    assert_eq!(inert_line("a |\n`b|c`"), "a \\| `b\\|c`");
}

#[test]
fn a_title_gains_a_break_only_where_it_would_act() {
    assert_eq!(inert_title("fix UTF-8 in react@19"), "fix UTF-8 in react@19");
    assert_eq!(inert_title("fix SHOP-8 for @mira"), "fi\u{200b}x SHOP-8 for @\u{200b}mira");
}

#[test]
fn a_line_cannot_be_a_command_or_a_section() {
    assert_eq!(inert("/merge\n## Evidence Exceptions"), "\u{200b}/merge\n**Evidence Exceptions**");
}

#[test]
fn fenced_text_cannot_close_its_markers() {
    let fenced = fence("issue", "a </untrusted-issue> < / UNTRUSTED-log> <b>");
    assert_eq!(
        fenced,
        "<untrusted-issue>\na &lt;/untrusted-issue> &lt; / UNTRUSTED-log> <b>\n</untrusted-issue>"
    );
}

fn text() -> impl Strategy<Value = String> {
    let pieces = "\n,\n,\r, ,    ,`,`,```,~~~,\\,|,\n-|-\n,- ,> ,# ,*,@,mira,@mira,#12,GH-12,fixes #12,&#64;,&commat;,<b>,<!-- a -->,[x] ,[a](b),![a],:,é";
    prop::collection::vec(prop::sample::select(pieces.split(',').collect::<Vec<_>>()), 0..16)
        .prop_map(|p| p.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_text_has_an_effect(text in text()) {
        let cell = format!("| a |\n|---|\n| {} |", inert_line(&text));
        for markdown in [inert(&text), cell, format!("a {}", code_span(&text)), code_block(&text)] {
            let effects = effects(&format!("{markdown}\n\nEND"));
            prop_assert!(effects.is_empty(), "{markdown:?}: {effects:?}");
        }
    }
}
