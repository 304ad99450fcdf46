use rowplan_model::Value;

use crate::{Cell, Kind};

/// Writes records as a JSON array with one on each line, or as JSON Lines.
#[derive(Clone, Debug)]
pub struct JsonWriter {
    /// Each column's name, quoted and with its colon.
    names: Vec<String>,
    as_array: bool,
    is_first_record: bool,
    is_first_member: bool,
}

impl JsonWriter {
    /// A writer of an array.
    pub fn array(names: &[String]) -> Self {
        Self { as_array: true, ..Self::lines(names) }
    }

    /// A writer of JSON Lines.
    pub fn lines(names: &[String]) -> Self {
        let names = names.iter().map(|name| serde_json::to_string(name).unwrap_or_default() + ":").collect();
        Self { names, as_array: false, is_first_record: true, is_first_member: true }
    }

    fn name(&mut self, out: &mut Vec<u8>, column: usize) {
        if self.is_first_member && self.as_array {
            out.extend_from_slice(if self.is_first_record { b"[\n" } else { b",\n" });
        }
        out.push(if self.is_first_member { b'{' } else { b',' });
        out.extend_from_slice(self.names[column].as_bytes());
        (self.is_first_record, self.is_first_member) = (false, false);
    }

    /// Adds a value to the open record.
    pub fn value(&mut self, out: &mut Vec<u8>, column: usize, value: &Value<'_>) {
        self.name(out, column);
        // Neither a value nor a vector can fail here.
        let _ = serde_json::to_writer(out, value);
    }

    /// Adds a cell to the open record as it was read, unless it is absent.
    pub fn cell(&mut self, out: &mut Vec<u8>, column: usize, cell: Cell<'_>) {
        match cell.kind {
            Kind::Absent => {}
            Kind::Null => self.value(out, column, &Value::Null),
            Kind::Number | Kind::Boolean | Kind::Json => self.value(out, column, &Value::Json(cell.text.into())),
            _ => self.value(out, column, &cell.text.into()),
        }
    }

    /// Ends a record of at least one member.
    pub fn end_record(&mut self, out: &mut Vec<u8>) {
        out.extend_from_slice(if self.as_array { b"}" } else { b"}\n" });
        self.is_first_member = true;
    }

    /// What the file ends with. JSON Lines without a record is `[]`, because an empty file is refused as a failed export.
    pub fn end(&self) -> &'static [u8] {
        match (self.is_first_record, self.as_array) {
            (true, _) => b"[]\n",
            (false, true) => b"\n]\n",
            (false, false) => b"",
        }
    }
}
