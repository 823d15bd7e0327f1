//! Real children under the real supervisor, which is this binary.

mod confinement;
mod supervision;

use std::path::PathBuf;
use std::process::ExitCode;

use devgate_process::Launcher;
use libtest_mimic::{Arguments, Trial};

/// Makes a trial of each async function.
macro_rules! trials {
    ($($test:ident),* $(,)?) => {
        vec![$(libtest_mimic::Trial::test(stringify!($test), || {
            $crate::block_on($test());
            Ok(())
        })),*]
    };
}
pub(crate) use trials;

fn main() -> ExitCode {
    if let Some(code) = devgate_process::intercept().or_else(supervision::act_as_engine) {
        return code;
    }
    let trials: Vec<Trial> = supervision::all().into_iter().chain(confinement::all()).collect();
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(future)
}

fn exe() -> PathBuf {
    std::env::current_exe().unwrap()
}

fn launcher() -> Launcher {
    Launcher::new(exe())
}
