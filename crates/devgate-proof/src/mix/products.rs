//! What a build made of a source file, and would keep after that file is gone.

use std::collections::HashSet;

use regex::regex;

use crate::syntax::join_path;
use crate::tree::Overlay;

const OUTPUT_FOLDERS: &[&str] = &["dist", "build", "lib", "out"];
const OUTPUT_SUBFOLDERS: &[&str] = &["", "src", "lib", "cjs", "esm"];

/// What may be left of the files that `overlay` removes.
pub fn stale(overlay: &Overlay) -> Vec<String> {
    let (present, absent): (Vec<_>, Vec<_>) = overlay.iter().partition(|(_, it)| it.is_some());
    // `a.js` may have become `a.ts`.
    let made_again: HashSet<_> = present.into_iter().flat_map(|(file, _)| of(file)).collect();
    absent
        .into_iter()
        .flat_map(|(file, _)| of(file))
        .filter(|it| !made_again.contains(it))
        .collect()
}

/// The usual places of the copies and compiled forms of `source`.
fn of(source: &str) -> Vec<String> {
    let maven = regex!(r"^(.*?)src/(main|test)/(?:resources/(.+)|java/(.+)\.java)$");
    let script = regex!(r"^((?:.*/)?)(?:src|lib|source)/(.+)\.([cm]?)[jt]sx?$");
    let mut places = Vec::new();
    if let Some(parts) = maven.captures(source) {
        let folder = if &parts[2] == "main" { "classes" } else { "test-classes" };
        let class = parts.get(4).map(|stem| format!("{}.class", stem.as_str()));
        let name = class.unwrap_or_else(|| parts[3].to_owned());
        places.push(format!("{}target/{folder}/{name}", &parts[1]));
    } else if let Some(parts) = script.captures(source) {
        for folder in OUTPUT_FOLDERS {
            let name = |below| format!("{folder}/{below}/{}.{}js", &parts[2], &parts[3]);
            places.extend(OUTPUT_SUBFOLDERS.iter().map(|below| join_path(&parts[1], &name(below))));
        }
    }
    places
}
