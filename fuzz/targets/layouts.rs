//! Any time layout, with any cell.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (layout, cell) = text.split_once('\n').unwrap_or((text, text));
    for declaration in ["instant__Timestamp_ms", "count__DateInt", "day__Date"] {
        let headers = ["code".to_owned(), format!("{declaration}_{layout}")];
        rowplan_fuzz::import(format!("A\t{cell}").as_bytes(), |import| import.delimiter('\t').header(headers));
    }
});
