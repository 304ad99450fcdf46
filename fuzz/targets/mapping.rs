//! Any text as a mapping file.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(mapping) = rowplan::Mapping::parse(text) {
        assert!(mapping.deal(vec![(); 3]).is_err() || mapping.files.len() <= 3);
    }
});
