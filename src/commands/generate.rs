//! `generate`: completions, man pages, schemas and references, all from the types.

use std::fmt::Write;

use clap::CommandFactory;
use devgate_core::explain::pages;
use devgate_core::outcome::Summary;
use devgate_core::settings::file::SettingsFile;
use devgate_engine::Result;
use schemars::generate::SchemaSettings;
use serde_json::Value;

use crate::cli::{Cli, Generate, Schema};
use crate::ui::{say, tell, write_raw};

pub fn run(what: Generate) -> Result<u8> {
    match what {
        Generate::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "devgate", &mut script);
            write_raw(&script);
        }
        Generate::Man { folder } => {
            fs_err::create_dir_all(&folder)?;
            clap_mangen::generate_to(Cli::command().disable_help_subcommand(true), &folder)?;
            tell(format!("Wrote the man pages to {}.", folder.display()));
        }
        Generate::Schema { of } => say(serde_json::to_string_pretty(&schema(of))?),
        Generate::Glossary => say(pages::glossary().trim_end()),
        Generate::Stopped => say(pages::stopped().trim_end()),
        Generate::Reference => {
            let mut command = Cli::command().disable_help_subcommand(true).term_width(100);
            command.build();
            say(format!("{}\n{}", command_reference(&mut command), settings_reference()).trim_end());
        }
    }
    Ok(0)
}

fn schema(of: Schema) -> Value {
    let settings = SchemaSettings::draft07();
    match of {
        Schema::Settings => settings.into_generator().into_root_schema_for::<SettingsFile>(),
        Schema::Output => {
            settings.for_serialize().into_generator().into_root_schema_for::<Summary>()
        }
    }
    .to_value()
}

fn command_reference(command: &mut clap::Command) -> String {
    let name = command.get_bin_name().unwrap_or("devgate").to_owned();
    let help = command.render_help().to_string();
    let lines: Vec<&str> = help.lines().map(str::trim_end).collect();
    let own = format!("## {name}\n\n```text\n{}\n```\n", lines.join("\n"));
    let below =
        command.get_subcommands_mut().filter(|below| !below.is_hide_set()).map(command_reference);
    std::iter::once(own).chain(below).collect::<Vec<_>>().join("\n")
}

fn settings_reference() -> String {
    let inlined = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    let mut table = "## Settings\n\n| Key | Meaning |\n|---|---|\n".to_owned();
    describe_keys(
        "",
        inlined.into_generator().into_root_schema_for::<SettingsFile>().as_value(),
        &mut table,
    );
    table
}

fn describe_keys(prefix: &str, schema: &Value, table: &mut String) {
    let mut properties: Vec<_> = schema["properties"].as_object().into_iter().flatten().collect();
    properties.sort_by_key(|(name, _)| *name);
    // Each role is a key of its own, and all mean the same.
    let is_roles = prefix.ends_with("roles.");
    for (name, property) in properties.into_iter().take(if is_roles { 1 } else { usize::MAX }) {
        let key = format!("{prefix}{}", if is_roles { "ROLE" } else { name });
        if let Some(meaning) = property["description"].as_str() {
            let _ = writeln!(table, "| `{key}` | {} |", meaning.replace('\n', " "));
        }
        describe_keys(&format!("{key}."), property, table);
    }
    for variant in schema["additionalProperties"]["anyOf"].as_array().into_iter().flatten() {
        describe_keys(&format!("{prefix}NAME."), variant, table);
    }
}
