//! Any lines as a plan or a receipt, with the checksum that they need.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    let lines: Vec<_> = text
        .lines()
        .filter(|line| !line.starts_with("{\"lines\""))
        .map(|line| format!("{}\n", line.trim_ascii_end()))
        .collect();
    let checksum = xxhash_rust::xxh3::xxh3_64(lines.concat().as_bytes());
    let file = format!("{}{{\"lines\":{},\"checksum\":\"{checksum:016x}\"}}\n", lines.concat(), lines.len());
    let (import, mut store) = rowplan_fuzz::setting();
    let undo = |store: &mut rowplan::MemoryStore| import.load_receipt(file.as_bytes())?.undo(store);
    if let Ok(mut plan) = import.clone().create_entity(true).load_plan(file.as_bytes()).or_else(|_| undo(&mut store)) {
        plan.to_string();
        let _ = plan.clone().in_chunks(2).apply(&mut store.clone());
        let _ = plan.deselect([0]).apply(&mut store).and_then(|receipt| receipt.undo(&mut store));
    }
});
