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
    let layers = preflight::checkout_layers(site.repo.checkout(), flags)?;
    let (settings, own) = layers.resolve();
    let own = own.into_iter().map(|(key, value, source)| Row {
        source: layers.name_of(&key, source),
        key,
        value,
    });
    let absent = layers.detected.absent.iter().flat_map(|it| {
        let source = format!("detected in {}; needs {}", it.source, it.program);
        let place = it.check.dir.as_ref().map(|dir| format!(" in {dir}")).unwrap_or_default();
        let setup = it.setup.as_ref().filter(|_| settings.setup.is_none() && it.check.is_test());
        let setup = setup.map(|setup| ("setup".to_owned(), format!("{setup:?}")));
        let check = (format!("checks.{}", it.check.name), format!("{:?}{place}", it.check.run));
        setup.into_iter().chain([check]).map(move |(key, value)| Row {
            key,
            value,
            source: source.clone(),
        })
    });
    let mut own: Vec<Row> = own.collect();
    for row in absent {
        let list = row.key.split('.').next().unwrap_or_default().to_owned();
        let last = own.iter().rposition(|it| it.key.split('.').next() == Some(&list));
        own.insert(last.map_or(own.len(), |at| at + 1), row);
        own.retain(|it| it.key != list || it.value != "null");
    }
    let theirs = devflow.explained.into_iter().map(|row| Row {
        key: row.name,
        value: row.value,
        source: row.source,
    });
    let rows: Vec<Row> = own.into_iter().chain(theirs).collect();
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
    for left_out in settings.left_out.iter().filter(|_| !line) {
        ui::tell(format!("left out: {left_out}"));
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
