//! Any headers, typed or not, over a row of ones.
#![no_main]

libfuzzer_sys::fuzz_target!(|headers: &str| {
    let row = headers.split(',').map(|_| "1").collect::<Vec<_>>().join(",");
    rowplan_fuzz::import(row.as_bytes(), |import| import.header(headers.split(',')));
    rowplan_fuzz::import(row.as_bytes(), |import| import.header(headers.split(',')).entity("new").create_entity(true));
});
