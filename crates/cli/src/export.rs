//! The commands `export` and `template`.

use rowplan::store::AsyncReadStore;
use rowplan::{Export, Progress, Result, Schema};

use crate::args::{Exporting, Headers};
use crate::import::scope_value;
use crate::look::given;
use crate::output::{Bar, Output};

pub async fn run(
    options: &Exporting,
    is_template: bool,
    schema: &Schema,
    store: &mut impl AsyncReadStore,
    output: &mut Output,
) -> Result<()> {
    let (progress, database) = (Progress::new(), &options.database);
    let mut export = options.entities[1..].iter().fold(Export::new(schema, &options.entities[0]), Export::and);
    export = database.scope.iter().fold(export, |export, (field, value)| export.scope(field, scope_value(value)));
    export = options
        .conditions
        .iter()
        .fold(export, Export::filter_text)
        .columns(&options.columns)
        .sort(&options.sort)
        .offset(options.offset);
    export = if options.semicolon_locale { export.semicolon_locale() } else { export };
    export = if is_template { export.template() } else { export };
    export = given!(export, options; format, view, limit, after, as_of, delimiter, quote, decimal_mark, encoding);
    export = export.for_editing(options.for_editing).threads(!database.no_threads).progress(&progress).headers(
        match options.headers {
            Headers::Paths => rowplan::Headers::Paths,
            Headers::Names => rowplan::Headers::Names,
            Headers::Labels => rowplan::Headers::Labels,
            Headers::Typed => rowplan::Headers::Typed,
        },
    );
    output.is_taken = options.out.as_os_str() == "-";
    if output.is_taken && std::io::IsTerminal::is_terminal(&std::io::stdout()) {
        return Err(rowplan::Problem::option(
            "output",
            "records can hold control codes, so send them to a file or a pipe",
        )
        .into());
    }
    let bar = Bar::start(&progress);
    let exported = if output.is_taken {
        export.write_async(store, std::io::stdout()).await
    } else {
        export.file_async(store, &options.out).await
    }?;
    drop(bar);
    output.add(&exported);
    output.say(if is_template {
        format!("Template written to {}.", options.out.display())
    } else {
        format!("Records written to {}: {}.", options.out.display(), exported.records)
    });
    exported.next.iter().for_each(|cursor| output.say(format!("For the next page: --after {cursor}")));
    Ok(())
}
