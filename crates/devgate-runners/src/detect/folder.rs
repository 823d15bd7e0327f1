//! One folder of a project. A file that is missing or malformed reads as empty: the project's own
//! tools will say what is wrong with it.

use std::io::Read;
use std::path::{Path, PathBuf};

use devgate_model::text::{INPUT_LIMIT, decode_lossy};
use serde_json::Value;

/// More entries than a folder of projects or tests has.
const MOST_ENTRIES: usize = 5000;

pub struct Folder {
    pub path: PathBuf,
    /// Relative to the repository root, and empty for the root itself.
    pub dir: String,
}

impl Folder {
    pub fn new(root: &Path, dir: &str) -> Self {
        Self { path: if dir.is_empty() { root.into() } else { root.join(dir) }, dir: dir.into() }
    }

    pub fn child(&self, name: &str) -> Self {
        let dir = Path::new(&self.dir).join(name).to_string_lossy().into();
        Self { path: self.path.join(name), dir }
    }

    /// The folders around it, up to the repository root.
    pub fn above(&self) -> impl Iterator<Item = Self> {
        let pairs = self.path.ancestors().zip(Path::new(&self.dir).ancestors()).skip(1);
        pairs.map(|(path, dir)| Self { path: path.into(), dir: dir.to_string_lossy().into() })
    }

    pub fn has(&self, name: &str) -> bool {
        self.path.join(name).exists()
    }

    pub fn has_any(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.has(name))
    }

    pub fn text(&self, name: &str) -> String {
        let path = self.path.join(name);
        let mut bytes = Vec::new();
        if path.is_file() {
            let file = fs_err::File::open(path);
            file.and_then(|file| file.take(INPUT_LIMIT as u64).read_to_end(&mut bytes)).ok();
        }
        decode_lossy(&bytes).into()
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.text(name)).unwrap_or_default()
    }

    /// As JSON, where indexing by a missing key gives null.
    pub fn toml(&self, name: &str) -> Value {
        toml::from_str(&self.text(name)).unwrap_or_default()
    }

    pub fn files(&self) -> Vec<String> {
        self.entries(std::fs::FileType::is_file)
    }

    pub fn subfolders(&self) -> Vec<String> {
        self.entries(std::fs::FileType::is_dir)
    }

    fn entries(&self, is_wanted: fn(&std::fs::FileType) -> bool) -> Vec<String> {
        let entries = std::fs::read_dir(&self.path).into_iter().flatten().flatten();
        let mut names: Vec<_> = entries
            .take(MOST_ENTRIES)
            .filter(|entry| entry.file_type().is_ok_and(|kind| is_wanted(&kind)))
            .filter_map(|entry| entry.file_name().into_string().ok())
            .filter(|name| !name.starts_with('.'))
            .collect();
        names.sort();
        names
    }

    pub fn is_python_package(&self) -> bool {
        self.has_any(&["pyproject.toml", "setup.py", "setup.cfg"])
    }

    /// Its Python virtual environment.
    pub fn venv(&self) -> Option<PathBuf> {
        let mut candidates = [".venv", "venv"].into_iter().map(|name| self.path.join(name));
        candidates.find(|venv| venv.join("bin").is_dir())
    }
}
