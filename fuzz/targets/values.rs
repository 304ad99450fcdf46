//! Any cells, in a column of each type.
#![no_main]

libfuzzer_sys::fuzz_target!(|cells: &str| {
    let rows: String =
        cells.lines().enumerate().map(|(row, cell)| format!("K{row}{}\n", format!("\t{cell}").repeat(10))).collect();
    let file = format!("code\tcount\tprice\tratio\tday\tclock\tlocal\tinstant\tflag\tsizes\tdocument\n{rows}");
    rowplan_fuzz::import(file.as_bytes(), |import| import.delimiter('\t').quote(None));
});
