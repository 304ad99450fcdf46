//! The `rowplan` command: a thin shell over the library's public API.

mod args;
mod database;
mod export;
mod files;
mod import;
mod look;
mod mapping;
mod output;
mod postgres;

use std::process::ExitCode;

use args::{Arguments, Command};
use clap::Parser;
use output::Output;

/// SQLite allocates for every value that it is given, and this does that faster than the system's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let mut output = Output::new(arguments.json);
    let outcome = match &arguments.command {
        Command::Sniff(file) => look::sniff(file, &mut output),
        Command::Read(file) => look::read(file, &mut output),
        Command::OnDatabase(job) => database::run(job, &mut output),
    };
    output.finish(outcome)
}
