//! Any text as a stamp, and any fingerprints through a stamp.
#![no_main]

use rowplan::{Entity, Field, Type};
use rowplan_planner::Stamper;

libfuzzer_sys::fuzz_target!(|input: ([u32; 2], &str)| {
    let stamper = Stamper::new(
        &Entity::new("item").field(Field::new("code", Type::Text)).field(Field::new("count", Type::Integer)),
    );
    let stamp = stamper.stamp(input.0.into_iter().enumerate());
    assert_eq!(stamper.read(stamp.as_bytes()), Some(input.0.map(Some).to_vec()));
    for stamp in [input.1, &stamp] {
        rowplan_fuzz::import(format!("code,count,_STAMP\nA,5,{stamp}\n").as_bytes(), |import| import);
    }
});
