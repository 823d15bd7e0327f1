//! Fits the body's sections into a repository's own pull request template.

use devgate_model::inert::Fence;

/// Where forges look for the template, in lower case.
pub const TEMPLATE_PATHS: &[&str] = &[
    ".github/pull_request_template.md",
    ".gitea/pull_request_template.md",
    ".forgejo/pull_request_template.md",
    ".gitlab/merge_request_templates/default.md",
    "pull_request_template.md",
    "docs/pull_request_template.md",
];

fn means(section: &str, heading: &str) -> bool {
    let words: &[&str] = match section {
        "Summary" => &["summary", "description", "motivation", "overview", "what", "why"],
        "Changes" => &["changes"],
        "Breaking Changes" => &["breaking"],
        "Reviewer Focus Areas" => &["review"],
        _ => &["test"],
    };
    let heading = heading.to_lowercase();
    let is_other = heading.contains("checklist")
        || heading.contains("type")
        || section != "Breaking Changes" && heading.contains("breaking");
    !is_other && words.iter().any(|word| heading.contains(word))
}

/// Each section goes below the template's heading for it, or else beside the template, so that the
/// summary comes first. The template keeps all its text: its boxes are for a person to tick.
pub fn fill(template: &str, sections: &[(&str, String)]) -> String {
    let mut unplaced: Vec<&(&str, String)> = sections.iter().collect();
    let (mut filled, mut fence, mut in_comment) = (String::new(), None::<Fence>, false);
    for line in template.lines() {
        filled += &format!("{line}\n");
        let is_text = fence.is_none() && !in_comment;
        fence = match fence {
            Some(open) => Some(open).filter(|open| !open.is_closed_by(line)),
            None => Fence::opened_by(line),
        };
        if line.contains("<!--") || line.contains("-->") {
            in_comment = line.rfind("<!--") > line.rfind("-->");
        }
        if is_text
            && !in_comment
            && line.starts_with('#')
            && let Some(index) = unplaced.iter().position(|(section, _)| means(section, line))
        {
            filled += &format!("\n{}\n\n", unplaced.remove(index).1);
        }
    }
    // What is left open would swallow the evidence below it.
    if fence.is_some() || in_comment || template.contains("<!-- dev") {
        return fill("", sections);
    }
    let mut parts: Vec<String> =
        unplaced.iter().map(|(section, text)| format!("## {section}\n\n{text}")).collect();
    if !filled.trim().is_empty() {
        let has_summary = unplaced.first().copied() != sections.first();
        parts.insert(if has_summary { 0 } else { parts.len() }, filled.trim().to_owned());
    }
    parts.join("\n\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_template_keeps_its_text_and_gains_ours() {
        let sections = [("Summary", "Why.".to_owned()), ("Testing", "How.".to_owned())];
        let template =
            "<!--\n# Description hint\n-->\n## Description\r\n## Test checklist\n- [ ] Docs\n";
        assert_eq!(
            fill(template, &sections),
            "<!--\n# Description hint\n-->\n## Description\n\nWhy.\n\n## Test checklist\n- [ ] Docs\n\n## Testing\n\nHow."
        );
        assert_eq!(fill("- [ ] Docs", &sections[..1]), "## Summary\n\nWhy.\n\n- [ ] Docs");
        assert_eq!(fill("```\nopen", &sections[..1]), "## Summary\n\nWhy.");
    }

    #[test]
    fn garbled_input_never_panics() {
        let samples = ["<!--\n# Hint\n-->\n## Description\n```sh\n# a\n```\n- [ ] Docs\n"];
        devgate_testkit::garble::never_panics(&samples, |text| {
            fill(text, &[("Summary", "Why.".to_owned())]);
        });
    }
}
