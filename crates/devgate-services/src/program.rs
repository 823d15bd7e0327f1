//! Finds a server's installed program, and runs one that refuses root as somebody else.

use std::cmp::Reverse;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use devgate_model::service::ServiceKind;

use crate::kinds::{self, CommandLine};

/// The user `nobody`, and its group.
pub const NOBODY: u32 = 65534;

/// Where conda, mamba and pixi keep programs when none of their environments is active.
const IN_HOME: [&str; 6] = [
    "miniforge3/bin",
    "miniconda3/bin",
    "anaconda3/bin",
    "mambaforge/bin",
    "micromamba/bin",
    ".pixi/bin",
];
const SHARED: [&str; 4] =
    ["/opt/conda/bin", "/opt/homebrew/bin", "/usr/local/bin", "/home/linuxbrew/.linuxbrew/bin"];

/// Prefers the product and major version that `image` names, then `PATH`, then the newest.
pub fn find(kind: ServiceKind, image: Option<&str>) -> Option<PathBuf> {
    let facts = kinds::of(kind).facts();
    let path = std::env::var_os("PATH").unwrap_or_default();
    let on_path = std::env::split_paths(&path).filter(|folder| folder.is_absolute());
    let conda = std::env::var_os("CONDA_PREFIX").map(|prefix| Path::new(&prefix).join("bin"));
    let mut packaged: Vec<PathBuf> =
        facts.folders.iter().flat_map(|folders| glob::glob(folders)).flatten().flatten().collect();
    packaged.sort_by_key(|folder| Reverse(version_in(folder)));
    let in_home = IN_HOME.iter().filter_map(|folder| Some(std::env::home_dir()?.join(folder)));
    let folders = on_path.chain(conda).chain(packaged).chain(in_home).chain(SHARED.map(Into::into));
    let programs =
        folders.flat_map(|folder| facts.programs.iter().map(move |name| folder.join(name)));
    let (product, version) = image.map(product_and_version).unwrap_or_default();
    programs.filter_map(resolved).min_by_key(|program| {
        let name = program.file_name().unwrap_or_default().to_string_lossy();
        let is_product = product.is_empty() || name.starts_with(product);
        let is_version = version.is_none() || version == version_in(program);
        (!can_stand_for(kind, program, image), !is_product, !is_version)
    })
}

pub fn can_stand_for(kind: ServiceKind, program: &Path, image: Option<&str>) -> bool {
    image.is_none_or(|image| kinds::of(kind).can_stand_for(program, product_and_version(image).0))
}

/// Through links, since companions lie beside the real file. One that is several programs, and
/// goes by the name that it is called by, keeps that name.
fn resolved(program: PathBuf) -> Option<PathBuf> {
    let real = program.canonicalize().ok().filter(|real| real.is_file())?;
    let name = real.file_name()?.to_str()?;
    let is_server = program.ends_with(name) || name == "mariadbd";
    Some(if is_server { real } else { program })
}

fn product_and_version(image: &str) -> (&str, Option<u32>) {
    let last = image.split('@').next().and_then(|image| image.rsplit('/').next()).unwrap_or(image);
    let (product, tag) = last.split_once(':').unwrap_or((last, ""));
    (product, first_number(tag))
}

/// As in `/usr/lib/postgresql/16` or `postgresql@16`.
fn version_in(path: &Path) -> Option<u32> {
    path.iter().rev().take(3).find_map(|part| first_number(part.to_str()?))
}

fn first_number(text: &str) -> Option<u32> {
    text.split(|c: char| !c.is_ascii_digit()).find_map(|digits| digits.parse().ok())
}

/// `command`, run as `nobody`.
pub fn without_root(command: CommandLine) -> CommandLine {
    let identity = [format!("--reuid={NOBODY}"), format!("--regid={NOBODY}")];
    let mut setpriv = vec!["setpriv".to_owned(), "--clear-groups".to_owned()];
    setpriv.extend(identity);
    if !is_open_to_all(Path::new(&command[0])) {
        // It is installed in a private folder such as root's home, which it must still read.
        let passes_permissions = [
            "--securebits=+no_setuid_fixup",
            "--inh-caps=+dac_override",
            "--ambient-caps=+dac_override",
        ];
        setpriv.extend(passes_permissions.map(str::to_owned));
    }
    [setpriv, command].concat()
}

pub fn is_open_to_all(path: &Path) -> bool {
    let is_open =
        |path: &Path| path.metadata().is_ok_and(|it| it.permissions().mode() & 0o001 != 0);
    path.ancestors().all(is_open)
}
