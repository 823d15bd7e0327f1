//! Cargo's JSON messages: which binary is which target, and why a target did not compile.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::records::{Request, Test};

#[derive(Deserialize)]
#[serde(tag = "reason", rename_all = "kebab-case")]
enum Notice {
    CompilerArtifact(Artifact),
    CompilerMessage { manifest_path: PathBuf, target: Target, message: Diagnostic },
    BuildScriptExecuted,
    BuildFinished,
}

#[derive(Deserialize)]
struct Artifact {
    manifest_path: PathBuf,
    target: Target,
    executable: Option<PathBuf>,
}

#[derive(Deserialize)]
pub struct Target {
    pub name: String,
    pub kind: Vec<String>,
    pub src_path: PathBuf,
    pub test: bool,
    #[serde(default, rename = "required-features")]
    pub required_features: Vec<String>,
}

impl Target {
    /// `lib` for every type of library.
    pub fn kind(&self) -> &str {
        match self.kind.first().map(|kind| &**kind) {
            Some(kind @ ("bin" | "test" | "bench" | "example" | "custom-build")) => kind,
            _ => "lib",
        }
    }
}

#[derive(Deserialize)]
struct Diagnostic {
    level: String,
    message: String,
    code: Option<Code>,
    spans: Vec<Span>,
    rendered: Option<String>,
}

#[derive(Deserialize)]
struct Code {
    code: String,
}

#[derive(Deserialize)]
struct Span {
    file_name: String,
    line_start: u32,
    column_start: u32,
    is_primary: bool,
    expansion: Option<Box<Expansion>>,
}

#[derive(Deserialize)]
struct Expansion {
    span: Span,
}

pub struct Build<'a> {
    pub request: &'a Request,
    /// The root file of each binary that has not run yet, by the binary's name.
    executables: HashMap<String, String>,
    libraries: BTreeSet<String>,
    /// The tree's packages and the folders above them. rustc names files from one of these.
    roots: BTreeSet<PathBuf>,
    errors: BTreeMap<String, Vec<String>>,
    /// A library is compiled twice, with and without its tests.
    reported: BTreeSet<(String, String)>,
}

impl<'a> Build<'a> {
    pub fn new(request: &'a Request) -> Self {
        let (executables, libraries, roots, errors, reported) = Default::default();
        Self { request, executables, libraries, roots, errors, reported }
    }

    /// Whether the line was a build message. Diagnostics are printed as cargo would.
    pub fn read(&mut self, line: &str) -> io::Result<bool> {
        match serde_json::from_str(line) {
            Ok(Notice::CompilerArtifact(Artifact { manifest_path, target, executable })) => {
                self.add_roots(&manifest_path);
                if let Some(name) = executable.as_deref().and_then(Path::file_name) {
                    let file = self.request.relative(&target.src_path);
                    self.executables.insert(name.to_string_lossy().into(), file);
                }
                self.libraries.insert(target.name.replace('-', "_"));
            }
            Ok(Notice::CompilerMessage { manifest_path, target, message }) => {
                self.add_roots(&manifest_path);
                write!(io::stderr(), "{}", message.rendered.as_deref().unwrap_or_default())?;
                if message.level == "error" {
                    let error = self.describe(&message);
                    let file = self.request.relative(&target.src_path);
                    if self.reported.insert((file.clone(), error.clone())) {
                        self.errors.entry(file).or_default().push(error);
                    }
                }
            }
            Ok(Notice::BuildScriptExecuted | Notice::BuildFinished) => {}
            Err(_) => return Ok(false),
        }
        Ok(true)
    }

    fn add_roots(&mut self, manifest: &Path) {
        let inside = manifest.ancestors().skip(1).filter(|dir| dir.starts_with(&self.request.tree));
        self.roots.extend(inside.map(PathBuf::from));
    }

    /// `src/lib.rs:7:9: error[E0425]: cannot find…`, at the call when the error is in a macro.
    fn describe(&self, diagnostic: &Diagnostic) -> String {
        let code = diagnostic.code.as_ref().map(|code| format!("[{}]", code.code));
        let error = format!("error{}: {}", code.unwrap_or_default(), diagnostic.message);
        let primary = diagnostic.spans.iter().find(|span| span.is_primary);
        let calls = std::iter::successors(primary, |span| Some(&span.expansion.as_ref()?.span));
        let Some(span) = calls.last() else { return error };
        let file = self.source_file(&span.file_name);
        format!("{file}:{}:{}: {error}", span.line_start, span.column_start)
    }

    /// A path that is relative to the workspace, made relative to the repository.
    pub fn source_file(&self, name: &str) -> String {
        let mut candidates = self.roots.iter().map(|root| root.join(name));
        candidates
            .find(|path| path.exists())
            .map_or(name.into(), |path| self.request.relative(&path))
    }

    /// The root file of the binary that `command` names, the first time that it does.
    pub fn take_executable(&mut self, command: &str) -> Option<String> {
        command.split(['/', ' ', ')', '`']).find_map(|word| {
            // Without a hash it is a program of the package, not a test binary.
            let (_, hash) = word.rsplit_once('-')?;
            (hash.len() == 16).then(|| self.executables.remove(word))?
        })
    }

    pub fn has_library(&self, name: &str) -> bool {
        self.libraries.contains(&name.replace('-', "_"))
    }

    pub fn errors(&self) -> Vec<Test> {
        let targets = self.errors.iter();
        targets
            .map(|(file, all)| Test::not_loaded(file.clone(), Some(file.clone()), all.join("\n")))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_errors_are_each_listed_once() {
        let n = 20_000;
        let request = Request::default();
        let mut build = Build::new(&request);
        for at in (0..n).chain(0..n) {
            let notice = format!(
                r#"{{"reason": "compiler-message", "manifest_path": "",
                "target": {{"name": "a", "kind": [], "src_path": "", "test": true}},
                "message": {{"level": "error", "message": "no {at}", "spans": []}}}}"#
            );
            assert!(build.read(&notice).unwrap());
        }
        assert_eq!(build.errors()[0].causes[0].message.lines().count(), n);
    }
}
