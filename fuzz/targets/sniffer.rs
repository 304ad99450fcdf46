//! Any bytes as a file.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| rowplan_fuzz::import(bytes, |import| import));
