//! Plans a spreadsheet against a SQLite database, applies the plan, and undoes it.

use rowplan::{Import, SqliteStore};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut connection = rusqlite::Connection::open_in_memory()?;
    connection.execute_batch(include_str!("data/staff.sql"))?;

    let transaction = connection.transaction()?;
    let mut store = SqliteStore::new(&transaction);
    let import = Import::new(&store.schema()?).entity("staff").prune(true);
    let plan = import.bytes("staff.csv", include_str!("data/staff.csv"))?.plan(&mut store)?;
    println!("{plan}");
    let receipt = plan.apply(&mut store)?;
    transaction.commit()?;

    let mut store = SqliteStore::new(&connection);
    let undo = receipt.undo(&mut store)?;
    undo.apply(&mut store)?;
    println!("\nApplied, and then undone with {}.", undo.counts());
    Ok(())
}
