//! `exec`: runs a command with fresh services.

use std::ffi::OsString;

use devgate_engine::Result;

use crate::ui;

pub async fn run(command: Vec<OsString>) -> Result<u8> {
    let (program, args) = command.split_first().expect("the command line requires one");
    devgate_engine::exec::exec(program, args, |note| ui::tell(ui::plain(note))).await
}
