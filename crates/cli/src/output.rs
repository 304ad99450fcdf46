//! What the command prints: text for people, or one JSON object.

use std::io::{IsTerminal, Write};
use std::process::ExitCode;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::thread::JoinHandle;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use rowplan::{Counts, Error, Problems, Progress, Result, Severity, render_problems};
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

pub struct Output {
    pub is_json: bool,
    members: std::collections::BTreeMap<String, Box<RawValue>>,
    problems: Problems,
    /// Whether the problems have been shown already, as part of a plan or a preview.
    has_shown_problems: bool,
    /// Whether standard output holds a file, and so nothing else.
    pub is_taken: bool,
    /// Whether some changes may have been kept, although the command fails.
    pub is_partly_written: bool,
}

impl Output {
    pub fn new(is_json: bool) -> Self {
        let mut output = Self {
            is_json,
            members: Default::default(),
            problems: Problems::default(),
            has_shown_problems: false,
            is_taken: false,
            is_partly_written: false,
        };
        output.add(Counts::default());
        output
    }

    /// Adds the members of an object to the JSON.
    pub fn add(&mut self, object: impl Serialize) {
        let members = serde_json::to_string(&object)
            .and_then(|text| serde_json::from_str::<std::collections::BTreeMap<_, _>>(&text));
        self.members.extend(members.unwrap_or_default());
    }

    pub fn set(&mut self, name: &str, value: impl Serialize) {
        self.members.extend(to_raw_value(&value).ok().map(|value| (name.to_owned(), value)));
    }

    /// Prints a line for people. Colours are dropped where they are not wanted, and a closed pipe is no error.
    pub fn say(&self, text: impl std::fmt::Display) {
        if !self.is_json && !self.is_taken {
            let _ = writeln!(anstream::stdout(), "{text}");
        }
    }

    /// Notes the problems that a plan or a preview has shown.
    pub fn shown(&mut self, problems: &Problems) {
        (self.problems, self.has_shown_problems) = (problems.clone(), true);
    }

    pub fn finish(mut self, outcome: Result<()>) -> ExitCode {
        let outcome = outcome.or_else(|error| {
            if matches!(&error, Error::Io(error) if error.kind() == std::io::ErrorKind::BrokenPipe) {
                Ok(())
            } else {
                Err(error)
            }
        });
        if let Err(error) = &outcome {
            let problems = error.problems();
            let text = if self.has_shown_problems && problems == self.problems {
                String::new()
            } else {
                render_problems(&problems, true)
            };
            if !self.is_json || self.is_taken {
                let state = match self.members.contains_key("applied") {
                    true if self.is_partly_written => "Changes that were written before this are kept.\n",
                    true => "Nothing was written.\n",
                    false => "",
                };
                let _ = write!(anstream::stderr(), "{text}{state}");
            }
            if problems != self.problems {
                self.problems.merge(problems);
            }
        }
        if self.is_json && !self.is_taken {
            let problems = std::mem::take(&mut self.problems);
            self.set("errors", problems.count(Severity::Error));
            self.set("warnings", problems.count(Severity::Warning));
            self.set("problems", problems.iter().collect::<Vec<_>>());
            let _ = writeln!(std::io::stdout(), "{}", serde_json::to_string(&self.members).unwrap_or_default());
        }
        if outcome.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    }
}

/// A progress bar on a terminal, which shows once work has gone on for a moment and goes when it is dropped.
pub struct Bar(Option<(Sender<()>, JoinHandle<()>)>);

impl Bar {
    pub fn start(progress: &Progress) -> Self {
        let ((stop, stopped), progress) = (channel(), progress.clone());
        let watch = move || {
            let (mut bar, mut wait) = (None, Duration::from_millis(400));
            while stopped.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
                let style = || {
                    ProgressStyle::with_template("{msg:10} {bar:30} {human_pos} of {human_len}")
                        .unwrap_or_else(|_| ProgressStyle::default_bar())
                };
                let (bar, counters) =
                    (bar.get_or_insert_with(|| ProgressBar::new(0).with_style(style())), progress.counters());
                bar.set_message(format!("{:?}", counters.stage));
                bar.set_length(counters.total.max(counters.processed));
                bar.set_position(counters.processed);
                wait = Duration::from_millis(100);
            }
            bar.iter().for_each(ProgressBar::finish_and_clear);
        };
        Self(std::io::stderr().is_terminal().then(|| (stop, std::thread::spawn(watch))))
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.0.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}
