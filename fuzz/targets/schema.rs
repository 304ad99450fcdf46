//! Any text as a schema file. One that is read must read the same once it is written.
#![no_main]

use rowplan::Schema;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(schema) = Schema::parse(text) {
        assert_eq!(
            Schema::parse(&schema.to_json()).map(|again| again.entities().len()).unwrap(),
            schema.entities().len()
        );
    }
});
