//! Reads what a project says about how it is built and checked: shell text, task runners and CI
//! files. What only one language knows is in that language's `detect` module.

pub mod call;
pub mod ci;
pub mod ecosystem;
pub mod effect;
pub mod folder;
pub mod judge;
pub mod make;
mod pre_commit;
mod programs;
pub mod shell;
pub mod tasks;
pub mod toolchain;

pub use self::call::Call;
pub use self::ecosystem::{Ecosystem, Plan, Reading, Script};
pub use self::effect::Effect;
pub use self::folder::{Files, Folder, Machine, Project};
pub use self::judge::{Judgement, judge};
pub use self::pre_commit::without_rewriting_hooks;
pub use self::shell::quote;
