//! Reads the cells of a reference file, without the quotes and blanks that a spreadsheet or an editor added.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use qa_command::Failure;

const MAX_FILE_BYTES: u64 = 64 * 1024 * 1024;

pub type Row = Vec<String>;

pub(crate) fn read(path: &Path) -> Result<Vec<Row>, Failure> {
    let mut bytes = Vec::new();
    match File::open(path).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)) {
        Err(error) => Err(Failure::usage(format!("cannot read {}: {error}", path.display()))),
        Ok(size) if size as u64 > MAX_FILE_BYTES => Err(Failure::usage(format!(
            "{} is over 64 MiB. Delete it, and split the result.",
            path.display()
        ))),
        Ok(_) => Ok(parse(&encoding_rs::UTF_8.decode(&bytes).0)),
    }
}

fn parse(text: &str) -> Vec<Row> {
    let mut rows: Vec<Row> = text.replace("\r\n", "\n").split(['\n', '\r']).map(cells).collect();
    while rows.pop_if(|row| row.is_empty()).is_some() {}
    rows
}

fn cells(line: &str) -> Row {
    let unquoted = |cell: &str| match cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(inner) => inner.replace("\"\"", "\""),
        None => cell.to_owned(),
    };
    let mut cells: Row = line.split('\t').map(unquoted).collect();
    while cells.pop_if(|cell| cell.trim().is_empty()).is_some() {}
    cells
}
