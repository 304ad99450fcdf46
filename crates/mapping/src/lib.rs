//! From cells to values and back: header paths, typed headers, the choice of header row, and reading each column.
//!
//! ```
//! use rowplan_formats::{ReadOptions, open};
//! use rowplan_mapping::{Binder, MapOptions};
//! use rowplan_model::{Entity, Field, Progress, Schema, Type};
//!
//! let schema = Schema::new([Entity::new("item").field(Field::new("price", Type::Decimal))])?;
//! let options = MapOptions::default();
//! let binder = Binder::new(&schema, schema.ids().collect(), &options);
//! let file = open(b"Price;Note\n1.234,50;dear\n".to_vec(), &ReadOptions::default(), &binder)?;
//! let rows = binder.bind(&file.tables[0])?.read(&file.tables[0], &Progress::new())?;
//! assert_eq!(rows.values.row(0).get(0).value().to_string(), "1234.5");
//! # Ok::<(), rowplan_model::Error>(())
//! ```

mod binder;
mod binding;
mod define;
mod frame;
mod infer;
mod layout;
mod options;
mod path;
mod read;
mod total;
mod typed;
mod value;

pub use binder::Binder;
pub use binding::{Binding, BoundColumn};
pub use define::{define_entity, plain_header};
pub use options::{Blank, DateOrder, DecimalMark, Header, MapOptions};
pub use path::{Paths, Target, field_at, header_of};
pub use typed::typed_header;
pub use value::{list_cell, read_plain};
