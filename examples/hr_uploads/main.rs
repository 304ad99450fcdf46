//! Employees, and who reports to whom, from two uploads whose shapes do not match the schema.
//! An administrator has written `mapping.yaml` once; operators only upload the files.

use rowplan::{Entity, Field, Import, Mapping, MemoryStore, Reference, Schema, Type};

fn main() -> rowplan::Result<()> {
    let employee = Entity::new("employee")
        .field(Field::new("id", Type::Text).required())
        .field(Field::new("name", Type::Text).required())
        .field(Field::new("active", Type::Boolean))
        .field(Field::new("department", Type::Text))
        .field(Field::new("start_date", Type::Date))
        .key(["id"]);
    let reports_to = Entity::new("reports_to")
        .reference(Reference::new("employee", "employee").required())
        .reference(Reference::new("manager", "employee").required())
        .field(Field::new("since", Type::Date))
        .key(["employee", "manager"]);
    let import = Import::new(&Schema::new([employee, reports_to])?).all_entities();

    let mapping = Mapping::parse(include_str!("mapping.yaml"))?;
    let files = [("employees.csv", include_str!("employees.csv")), ("reporting.json", include_str!("reporting.json"))];
    let upload = import.mapped(&mapping, files.map(|(name, text)| vec![(name.into(), text.into())]).into())?;

    let mut store = MemoryStore::new();
    let plan = upload.clone().plan(&mut store)?;
    println!("{plan}");
    plan.apply(&mut store)?;
    println!("\nThe same uploads again: {}", upload.plan(&mut store)?);
    Ok(())
}
