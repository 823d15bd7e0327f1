use devgate_formats::branch::{self, ChangeType, Style, Subject};
use devgate_formats::conventions::{Conventions, pr_title};

fn name(
    issue: Option<&str>,
    title: &str,
    style: &Style,
    conventions: Option<&Conventions>,
) -> String {
    let now = "2026-03-09T08:15:00Z".parse().unwrap();
    let subject = Subject { change_type: ChangeType::Fix, issue, title, now };
    branch::name(&subject, style, conventions).to_string()
}

#[test]
fn a_branch_is_named_in_any_script() {
    let plain = |issue, title| name(issue, title, &Style::default(), None);
    assert_eq!(plain(Some("SHOP-42"), "Empty export!"), "fix/SHOP-42-empty-export");
    assert_eq!(plain(None, "日本語 ❤️ हिन्दी"), "fix/日本語-हिन्दी");
    assert_eq!(plain(Some("7"), "🌲"), "fix/7");
    let long = "keep appended elements in SmallVec::append";
    assert_eq!(plain(None, long), "fix/keep-appended-elements-in-smallvec");
    assert_eq!(plain(Some("7"), long), "fix/7-keep-appended-elements-in-smallvec-appen");
    assert_eq!(plain(None, "🌲"), "task-2026-03-09_0815");
    assert_eq!(branch::slug(&"語".repeat(300)).chars().count(), 40);
}

#[test]
fn conventions_outrank_the_local_style_unless_unsafe() {
    let style = Style::learn(&["bugfix/a_b", "bugfix/c_d", "bugfix/e_f", "main"]);
    let with = |pattern: &str, issue| {
        let conventions =
            Conventions::parse(&format!("## Branch naming\r\n- Pattern: `{pattern}`"));
        name(issue, "a b", &style, Some(&conventions))
    };
    assert_eq!(name(Some("4"), "a b", &style, None), "bugfix/4_a_b");
    assert_eq!(with("{issue-id}/{type}-{description}", Some("4")), "4/fix-a-b");
    assert_eq!(with("{type}/{ticket}-{slug}", None), "fix/a-b");
    assert_eq!(with("$(id)/{description}", None), "bugfix/a_b");
}

#[test]
fn a_free_name_avoids_every_clash() {
    let free = |taken: &[&str]| branch::free_name(&"fix/x".parse().unwrap(), taken).to_string();
    assert_eq!(free(&["fix/xy"]), "fix/x");
    assert_eq!(free(&["Fix/X", "fix/x-2/y"]), "fix/x-3");
    assert_eq!(free(&["fix", "fix-x"]), "fix-x-2");
}

#[test]
fn the_type_comes_from_labels_or_wording() {
    assert_eq!(ChangeType::from_labels(&["enhancement", "Type: Bug"]), Some(ChangeType::Fix));
    assert_eq!(ChangeType::from_wording("Export crashes on empty input"), Some(ChangeType::Fix));
    assert_eq!(ChangeType::from_wording("Add tests for slugs"), Some(ChangeType::Test));
    assert_eq!(ChangeType::from_wording("Document upload fails"), Some(ChangeType::Fix));
    assert_eq!(ChangeType::from_wording("test: cover the crash"), Some(ChangeType::Test));
    assert_eq!(ChangeType::from_wording("Drop punctuation"), None);
}

#[test]
fn learned_conventions_copy_nothing_and_read_back() {
    let strings = |all: &[&str]| all.iter().map(ToString::to_string).collect::<Vec<_>>();
    let branches = strings(&["main", "feature/1-zzz", "feature/2-zzz", "feature/3-zzz"]);
    let learned =
        Conventions::learn(&branches, &strings(&["1.0.0"]), &strings(&["[AB-1] zzz", "zzz"]));
    assert_eq!(
        (&*learned.branch, &*learned.version_name),
        ("{type}/{issue}-{description}", "{semver}")
    );
    assert!(!learned.render().contains("zzz"));
    assert_eq!(Conventions::parse(&learned.render()), learned);
    let title = |issue| pr_title(ChangeType::Fix, None, "Quote commas", issue, Some(&learned));
    assert_eq!([title(Some("AB-2")), title(None)], ["[AB-2] Quote commas", "Quote commas"]);
}

#[test]
fn a_title_is_conventional_and_short() {
    let title = |description: &str| pr_title(ChangeType::Fix, None, description, None, None);
    assert_eq!(title("Drop punctuation."), "fix: drop punctuation");
    assert_eq!(title("feat(csv): CSV header\n\nMore"), "fix(csv): CSV header");
    assert_eq!(title(&"🌲".repeat(300)).chars().count(), 71);
}
