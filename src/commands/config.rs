//! `config`: each setting with its source.

use devgate_core::settings::Flags;
use devgate_engine::preflight::{self, Site};
use devgate_engine::{Error, Result};
use serde::Serialize;

use crate::ui::{self, say};

#[derive(Serialize)]
struct Row {
    key: String,
    value: String,
    source: String,
}

pub async fn run(line: bool, flags: &Flags, json: bool) -> Result<u8> {
    let mut site = Site::local(preflight::repository().await?).await?;
    // A fork's policy is its parent's, which only the forge can name.
    if let Ok(settings) = preflight::checkout_rules(site.repo.checkout(), flags) {
        let _ = site.connect(&settings).await;
    }
    // Offline is an answer here, not an error: the policy line says so.
    let _ = site.list().await;
    let devflow = preflight::resolve_devflow(&site).await?;
    if line {
        say(devflow.lines());
    }
    let (_, own) = preflight::checkout_layers(site.repo.checkout(), flags)?.resolve();
    let own =
        own.into_iter().map(|(key, value, source)| Row { key, value, source: source.to_string() });
    let theirs = devflow.explained.into_iter().map(|row| Row {
        key: row.name,
        value: row.value,
        source: row.source,
    });
    let rows: Vec<Row> = own.chain(theirs).collect();
    match (line, json) {
        (true, _) => {}
        (false, true) => ui::print_json(&rows),
        (false, false) => say(ui::table::columns(
            rows.into_iter()
                .map(|row| {
                    [
                        row.key,
                        row.source,
                        if row.value == "null" { "none".to_owned() } else { row.value },
                    ]
                })
                .collect(),
        )),
    }
    devflow.warnings.iter().for_each(|warning| ui::tell(format!("warning: {warning}")));
    let faults: Vec<String> = devflow.faults.iter().map(ToString::to_string).collect();
    match faults.is_empty() {
        true => Ok(0),
        false => Ok(ui::fail(
            &Error::new(faults.join("\n"), "correct the file; no run starts until then"),
            false,
        )),
    }
}
