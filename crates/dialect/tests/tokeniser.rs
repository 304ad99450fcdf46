//! The tokeniser against the `csv` crate, and on what that crate does not report.

use proptest::prelude::*;
use proptest::test_runner::TestRunner;
use rowplan_dialect::{Dialect, Escape, Fault, Tokeniser};

fn split(text: &str, dialect: Dialect) -> Vec<(Vec<String>, Option<Fault>)> {
    let mut rows = Tokeniser::new(text, dialect);
    std::iter::from_fn(|| rows.advance().then(|| (rows.cells().map(str::to_owned).collect(), rows.fault()))).collect()
}

#[test]
fn reads_whatever_the_csv_crate_writes() {
    let table = prop::collection::vec(prop::collection::vec("[a ,;\t\"'\r\n\\\\é]{0,40}", 1..6), 0..8);
    let cases = (table, prop::sample::select(&b",;\t"[..]), any::<bool>(), any::<bool>());
    let outcome = TestRunner::deterministic().run(&cases, |(rows, delimiter, quotes_all, crlf)| {
        let mut writer = csv::WriterBuilder::new();
        writer.flexible(true).delimiter(delimiter).terminator(if crlf {
            csv::Terminator::CRLF
        } else {
            csv::Terminator::Any(b'\n')
        });
        let mut writer = writer
            .quote_style(if quotes_all { csv::QuoteStyle::Always } else { csv::QuoteStyle::Necessary })
            .from_writer(Vec::new());
        rows.iter().for_each(|row| writer.write_record(row).unwrap());
        let text = String::from_utf8(writer.into_inner().unwrap()).unwrap();
        prop_assert_eq!(
            split(&text, Dialect::new(delimiter.into())),
            rows.into_iter().map(|row| (row, None)).collect::<Vec<_>>()
        );
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn agrees_with_the_csv_crate_on_any_text_without_a_fault() {
    let outcome = TestRunner::deterministic().run(&"([ab,\r\n]{0,9}(,\"[a,\n]{0,3}\",|\")?){0,12}", |text| {
        let ours = split(&text, Dialect::new(','));
        let theirs = csv::ReaderBuilder::new()
            .flexible(true)
            .has_headers(false)
            .from_reader(text.as_bytes())
            .into_deserialize::<Vec<String>>();
        if ours.iter().all(|(_, fault)| fault.is_none()) {
            let is_filled = |row: &Vec<String>| row != &[""];
            prop_assert_eq!(
                ours.into_iter().map(|row| row.0).filter(is_filled).collect::<Vec<_>>(),
                theirs.map(Result::unwrap).filter(is_filled).collect::<Vec<_>>()
            );
        }
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn faults_stay_in_their_row() {
    let faults = |text| split(text, Dialect::new(',')).into_iter().map(|row| row.1).collect::<Vec<_>>();
    assert_eq!(faults("a,\"b\nc,d\n"), [Some(Fault::Unclosed), None]);
    assert_eq!(faults("a,\"b\"c\nd,5\" nail\n"), [Some(Fault::Stray), None]);
    assert_eq!(faults("a,\"b\nc,\"d\",e\n"), [Some(Fault::StrayAcrossLines), None]);
}

#[test]
fn backslashes_and_spaces_before_a_quote() {
    let mut dialect = Dialect::new(',');
    dialect.escape = Escape::Backslash;
    assert_eq!(split(r#"a\,b,  "c\"d" ,C:\dir"#, dialect)[0].0, ["a,b", "c\"d", "C:\\dir"]);
}
