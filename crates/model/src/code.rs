//! Every kind of problem, with its message. `{name}` in a message stands for an argument.

use serde::{Deserialize, Serialize};

/// Whether a problem stops the import.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// Nothing is written until it is put right or its row is skipped.
    Error,
    /// Worth a look, but the import can go on.
    Warning,
}

macro_rules! codes {
    ($($severity:ident $variant:ident $name:literal $message:literal)+) => {
        /// The stable name of a kind of problem.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Code {
            $(#[doc = $message] #[serde(rename = $name)] $variant,)+
        }

        impl Code {
            /// Every code.
            pub const ALL: &[Code] = &[$(Self::$variant),+];

            /// The code as JSON spells it, such as `invalid_date`.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)+ }
            }

            /// Whether problems of this kind are errors or warnings.
            pub fn severity(self) -> Severity {
                match self { $(Self::$variant => Severity::$severity,)+ }
            }

            /// The English message, in which `{name}` stands for an argument.
            pub fn template(self) -> &'static str {
                match self { $(Self::$variant => $message,)+ }
            }
        }
    };
}

codes! {
    Error FileFailed "file_failed" "A file could not be read or written: {reason}."
    Error EmptyFile "empty_file" "The file is empty. Save or export it again."
    Error NotATable "not_a_table" "This is not a CSV, workbook or JSON file: {reason}. Save it as CSV or XLSX."
    Error LimitExceeded "limit_exceeded" "The input is past the limit of {limit} {what}. Split it, or raise the limit."
    Error InvalidOption "invalid_option" "The {option} cannot be used: {reason}."
    Error InvalidEncoding "invalid_encoding" "The text is not valid {encoding} on line {line}, near \"{sample}\". Save the file as UTF-8, or name its encoding (--encoding)."
    Error AmbiguousEncoding "ambiguous_encoding" "The encoding is unclear: the text reads \"{first_sample}\" as {first} and \"{second_sample}\" as {second}. Name the encoding (--encoding), or save the file as UTF-8."
    Warning GuessedEncoding "guessed_encoding" "The file is not UTF-8 and was read as {encoding}, as in \"{sample}\". If that looks wrong, name the encoding (--encoding)."
    Error InvalidJson "invalid_json" "The JSON cannot be read: {reason}."
    Error InvalidWorkbook "invalid_workbook" "The workbook cannot be read: {reason}. Open it in a spreadsheet and save it again."
    Error UnknownSheet "unknown_sheet" "There is no sheet named \"{name}\". The sheets are {sheets}."
    Error AmbiguousSheet "ambiguous_sheet" "The sheets {sheets} all hold {entity}. Name those to read (--sheet)."
    Warning SkippedSheet "skipped_sheet" "The sheet was skipped because none of its columns names a field."
    Error UnclosedQuote "unclosed_quote" "A quote opens a cell and never closes. Close it, or remove it."
    Error StrayQuote "stray_quote" "Text follows the quote that closes a cell. Close the cell's quote, and double any quote inside it."
    Error WrongWidth "wrong_width" "The row has {found} cells but the header has {expected}. Add the missing cells, or put quotes around a cell that holds the delimiter."
    Warning SkippedRow "skipped_row" "The row was skipped as {kind}."
    Warning DoubtfulTotal "doubtful_total" "The row is labelled as a total, but its numbers are not the column sums, so it was read as data. Remove it if it is not."

    Error UnknownEntity "unknown_entity" "There is no entity named \"{name}\".{suggestion}"
    Error AmbiguousEntity "ambiguous_entity" "It is unclear which entity the file holds: {candidates}. Name it (--entity)."
    Error NoHeader "no_header" "No row names a field of {entity}. Add a header row with names such as {fields}, or give one (--header)."
    Error SecondHeader "second_header" "This row and row {other} are both headers, and they differ. Give each table a file of its own."
    Warning UnknownColumn "unknown_column" "The column is not a field of {entity} and was ignored.{suggestion}"
    Warning UnnamedColumn "unnamed_column" "Column {position} holds values but has no header, and was ignored."
    Warning PartialColumn "partial_column" "Some rows lack this column, which a query cannot tell from a blank. So a null that may come from it keeps the stored value."
    Error DuplicateColumn "duplicate_column" "This column and \"{other}\" both fill {field}. Remove one."
    Error InvalidHeader "invalid_header" "The header cannot be read: {reason}."

    Error InvalidNumber "invalid_number" "\"{value}\" is not {expected}. Write it like {example}."
    Error AmbiguousNumber "ambiguous_number" "\"{value}\" could be {first} or {second}. Set the decimal mark (--decimal-mark . or ,)."
    Error MixedDecimalMarks "mixed_decimal_marks" "\"{value}\" does not use the decimal mark of {other}. Use one decimal mark in the whole column."
    Error UnexpectedUnit "unexpected_unit" "\"{value}\" has the sign {unit}, which this field does not take. Write the number alone."
    Error TooManyDigits "too_many_digits" "\"{value}\" has more than {limit} {what}, which is all that the field holds. Round or shorten it."
    Error InvalidBoolean "invalid_boolean" "\"{value}\" is neither yes nor no. Write true or false."
    Error InvalidDate "invalid_date" "\"{value}\" is not {expected}. Write it like {example}."
    Error AmbiguousDate "ambiguous_date" "\"{value}\" could be {first} or {second}. Set the date order (--date-order dmy, mdy or ymd)."
    Error MixedDateOrders "mixed_date_orders" "\"{value}\" is not in the date order of {other}. Use one date order in the whole column."
    Error UnclearTime "unclear_time" "The clocks of {zone} skip or repeat \"{value}\". Add its offset, such as +01:00."
    Error InvalidChoice "invalid_choice" "\"{value}\" is not one of {choices}.{suggestion}"
    Error InvalidValue "invalid_value" "\"{value}\" cannot be used: {reason}."
    Error OutOfRange "out_of_range" "\"{value}\" is out of range. It must be {bound}."
    Error CellError "cell_error" "The cell holds the spreadsheet error {value}. Mend its formula, or type the value."
    Error UncalculatedFormula "uncalculated_formula" "The cell's formula has no saved result. Open the file in a spreadsheet and save it again."
    Error SpreadsheetDamage "spreadsheet_damage" "\"{value}\" looks like a long number that a spreadsheet has rounded. Format the column as text and enter the digits again."
    Warning LeadingZeros "leading_zeros" "\"{value}\" only drops the leading zeros of \"{stored}\", as spreadsheets do. Format the column as text to keep them."

    Error NoKey "no_key" "The file has no key to match {entity} records by. {remedy}"
    Error DuplicateRow "duplicate_row" "This row and {other} are both for {key}, and they differ. Keep one."
    Warning RepeatedRow "repeated_row" "This row repeats {other}, and counts once."
    Error AmbiguousMatch "ambiguous_match" "More than one record has {key}. Match by columns that tell them apart (--key)."
    Error NotFound "not_found" "No record has {key}, and this mode only updates. Correct the key, or use the merge mode."
    Error AlreadyExists "already_exists" "A record with {key} exists, and this mode only inserts. Remove the row, or use the merge mode."
    Warning NothingToDelete "nothing_to_delete" "No record has {key}, so there is nothing to delete."
    Error MissingValue "missing_value" "{field} needs a value. Fill it in."
    Error GeneratedValue "generated_value" "No record has {key}, and the store makes that value itself. Leave the cell blank to create a record."
    Error Rekey "rekey" "The record with {key} is {stored}, but the row calls it {given}, so the id may be another record's. Clear the id, or allow the rekey (--allow-rekey)."
    Error KeyTaken "key_taken" "{key} already belongs to {other}. Use another value."
    Error UnknownReference "unknown_reference" "No {entity} has {key}.{suggestion}"
    Error AmbiguousReference "ambiguous_reference" "More than one {entity} has {key}. Add a column that tells them apart."
    Error StillReferenced "still_referenced" "{record} is still referred to by {count} of {entity}. Delete or change those too."
    Error Cycle "cycle" "The change to {record} and others each need another to be written first. Make them in two imports."
    Error DependsOnFailed "depends_on_failed" "This needs {other}, which has an error. Correct that first."
    Error Invalid "invalid" "{reason}"
    Error OutOfScope "out_of_scope" "The record would be outside this import, which is limited to {scope}."
    Error NotAllowed "not_allowed" "This is not allowed: {reason}."
    Error EmptyPrune "empty_prune" "The file has no data rows, so pruning would delete every record of {entity}. Check the file."
    Warning PruneStopped "prune_stopped" "Nothing is pruned from {entity}, because it is unclear which record this row is for."
    Error TooManyDeletes "too_many_deletes" "Pruning would remove {count} of the {total} records of {entity}. If that is meant, allow it (--max-delete {count})."
    Error InvalidStamp "invalid_stamp" "The stamp has been altered. Export the file again, or clear the cell to overwrite the record."
    Error Conflict "conflict" "{field} was changed here to \"{value}\" and, since the export, to \"{stored}\" in the store. Export again and redo the edit."
    Error DeletedSinceExport "deleted_since_export" "The record with {key} was deleted after the export. Remove the row, or clear its stamp to create the record again."
    Error ChangedSinceExport "changed_since_export" "The record with {key} was changed after the export. Export again before deleting it."

    Error Stale "stale" "The plan is stale: {reason}. Plan again."
    Error AlreadyApplied "already_applied" "This plan has already been applied."
    Error StoreRefused "store_refused" "The store refused the change: {reason}."
    Error StoreFailed "store_failed" "The store failed: {reason}."
    Error InvalidPlan "invalid_plan" "The {kind} cannot be used: {reason}."
    Error InvalidSchema "invalid_schema" "The schema cannot be used: {reason}."
    Error CannotExport "cannot_export" "The export cannot be written: {reason}."
    Error Cancelled "cancelled" "The work was cancelled."
}
