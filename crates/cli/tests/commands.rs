//! The command as an operator runs it.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use serde_json::Value;
use tempfile::TempDir;

fn command(folder: &Path, words: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_rowplan"));
    command.current_dir(folder).args(words.split(' ').map(|word| word.replace('~', " "))).stdin(Stdio::null());
    command
}

/// The exit status, and all that was printed. `~` in a word stands for a space.
fn run(folder: &Path, words: &str) -> (i32, String) {
    let output = command(folder, words).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

fn report(folder: &Path, words: &str) -> Value {
    serde_json::from_str(&run(folder, &format!("{words} --json")).1).unwrap()
}

fn hotel() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    rusqlite::Connection::open(folder.path().join("hotel.db"))
        .unwrap()
        .execute_batch(include_str!("../../../examples/data/staff.sql"))
        .unwrap();
    std::fs::write(folder.path().join("staff.csv"), include_str!("../../../examples/data/staff.csv")).unwrap();
    folder
}

#[test]
fn commands_in_the_manual_run() {
    let folder = hotel();
    let lines: Vec<_> = include_str!("../../../docs/command-line.md")
        .lines()
        .filter_map(|line| line.strip_prefix("rowplan "))
        .collect();
    assert!(lines.len() > 8);
    for line in lines {
        let (status, printed) = run(folder.path(), &line.split("  #").next().unwrap().trim().replace('\'', ""));
        assert_eq!(status, 0, "{line}\n{printed}");
    }
}

#[test]
fn second_run_keeps_the_receipt_of_the_first() {
    let folder = hotel();
    (0..2).for_each(|_| assert_eq!(run(folder.path(), "import staff.csv --db hotel.db --yes --receipt r").0, 0));
    assert_eq!(report(folder.path(), "undo r --db hotel.db --yes")["delete"], 1);
}

#[test]
fn nothing_is_written_without_consent_or_a_place_for_the_receipt() {
    let folder = hotel();
    let before = std::fs::read(folder.path().join("hotel.db")).unwrap();
    for (words, reason) in [
        ("", "--yes"),
        (" --yes --receipt no/such/folder", "no/such/folder"),
        (" --yes --mode insert", "already exists"),
    ] {
        let (status, printed) = run(folder.path(), &format!("import staff.csv --db hotel.db{words}"));
        assert!(status == 1 && printed.contains(reason) && printed.contains("Nothing was written"), "{printed}");
    }
    for output in ["--receipt hotel.db", "--failed-rows ./staff.csv", "--receipt same --failed-rows same"] {
        assert!(
            run(folder.path(), &format!("import staff.csv --db hotel.db --yes {output}")).1.contains("would replace")
        );
    }
    assert_eq!(std::fs::read(folder.path().join("hotel.db")).unwrap(), before);
    assert_eq!(run(folder.path(), "import staff.csv --db hotel.db --mode sync").0, 2);
    assert_eq!(report(folder.path(), "plan staff.csv --db typo.db")["problems"][0]["code"], "store_failed");
    assert!(!folder.path().join("typo.db").exists());
}

#[test]
fn locked_database_is_a_refusal() {
    let folder = hotel();
    let other = rusqlite::Connection::open(folder.path().join("hotel.db")).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    let (status, printed) = run(folder.path(), "import staff.csv --db hotel.db --yes");
    assert!(status == 1 && printed.contains("locked"), "{printed}");
}

#[test]
fn closed_pipe_is_no_failure() {
    let folder = hotel();
    for words in ["read staff.csv", "plan staff.csv --db hotel.db", "export staff --db hotel.db --out -"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = command(folder.path(), words).stdout(writer).output().unwrap();
        assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &b""[..]), "{words}");
    }
}

#[test]
fn query_on_another_database_is_a_source() {
    let folder = hotel();
    let source = "--from-db hotel.db --from-query SELECT~code,name~FROM~staff~WHERE~team_id=1 --db new.db --entity cooks --create-table --key code";
    assert_eq!(report(folder.path(), &format!("preview {source}"))["total_rows"], 3);
    assert_eq!(report(folder.path(), &format!("import {source} --yes"))["create"], 3);
    assert_eq!(
        report(folder.path(), &format!("import {} --prune --yes", source.replace("=1", "=1~AND~salary>1000")))["delete"],
        1
    );
    assert!(
        run(folder.path(), "plan --from-db hotel.db --from-query DELETE~FROM~staff~RETURNING~code --db new.db")
            .1
            .contains("one SELECT")
    );
}

/// Kills an apply at 50 moments. Without chunks it must leave all or nothing; in chunks it must resume to the same.
fn survives_kills(database: &str) {
    let folder = tempfile::tempdir().unwrap();
    let (folder, succeed) = (folder.path(), |folder: &Path, words: &str| {
        assert_eq!(run(folder, &format!("{words} --db {database}")).0, 0, "{words}")
    });
    for (name, numbers, step) in [("old", 0..1000, 1), ("new", 300..1300, 2)] {
        let rows: String = numbers.map(|number| format!("k{number:04},{}\n", number * step)).collect();
        std::fs::write(folder.join(format!("{name}.csv")), format!("code,size\n{rows}")).unwrap();
    }
    let contents = || run(folder, &format!("export killed --out - --db {database}")).1;
    let load = |name: &str| {
        succeed(folder, &format!("import {name}.csv --entity killed --create-table --key code --prune --yes"))
    };
    let [new, old] = ["new", "old"].map(|name| (load(name), contents()).1);
    let (mut length, mut interrupted) = (std::time::Duration::ZERO, 0);
    for turn in 0..=50 {
        succeed(folder, "plan new.csv --entity killed --prune --out saved");
        let (apply, start) =
            (format!("apply saved --db {database}{}", if turn % 2 == 0 { " --chunk 200" } else { "" }), Instant::now());
        let mut child = command(folder, &apply).stdout(Stdio::null()).spawn().unwrap();
        if turn > 0 {
            std::thread::sleep(length.mul_f64(f64::from(turn * 37 % 50) / 50.0));
            child.kill().unwrap();
        }
        interrupted += usize::from(!child.wait().unwrap().success());
        length = if turn == 0 { start.elapsed() } else { length };
        if turn % 2 == 0 {
            let (status, printed) = run(folder, &apply);
            assert!(status == 0 || printed.contains("already been applied"), "{printed}");
        }
        let now = contents();
        assert!(now == new || (turn % 2 == 1 && now == old), "turn {turn}: {}", &now[..now.len().min(300)]);
        load("old");
    }
    assert!(interrupted > 0);
}

#[test]
fn killed_apply_on_sqlite_leaves_all_or_nothing() {
    survives_kills("killed.db");
}

#[cfg(feature = "server-tests")]
#[test]
fn killed_apply_on_postgres_leaves_all_or_nothing() {
    survives_kills(&std::env::var("POSTGRES_URL").unwrap());
}

#[cfg(feature = "server-tests")]
#[test]
fn password_is_never_printed_and_tls_is_verified_when_asked() {
    let (folder, url) = (hotel(), std::env::var("POSTGRES_URL").unwrap().replace('@', ":hunter2@"));
    for ending in ["_missing", "?nonsense=1", "?sslmode=verify-full", "?sslmode=sometimes"] {
        let (status, printed) = run(folder.path(), &format!("schema --db {url}{ending}"));
        assert!(status == 1 && !printed.contains("hunter2"), "{printed}");
    }
    let query =
        "--from-query SELECT~ssl~FROM~pg_stat_ssl~WHERE~pid=pg_backend_pid() --db new.db --entity t --create-table";
    assert_eq!(
        report(folder.path(), &format!("preview --from-db {url}?sslmode=require {query}"))["tables"][0]["rows"][0]["values"]
            [0],
        true
    );
}
