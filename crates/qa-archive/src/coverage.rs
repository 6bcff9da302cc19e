//! Stores the coverage maps, which say which tests run which lines.

use std::io::Read;

use flate2::Compression;
use flate2::read::{ZlibDecoder, ZlibEncoder};
use jiff::Timestamp;
use qa_coverage::{CoverageIndex, CoverageMap};
use rusqlite::Connection;

use crate::column::Time;
use crate::{Archive, Error, Problem};

impl Archive {
    /// Stores `map`. A map of the whole suite replaces all maps of its framework. Any other map replaces
    /// those that it makes obsolete.
    pub fn save_coverage(&self, map: CoverageMap, is_whole: bool) -> Result<(), Error> {
        self.write(|connection| {
            let json = serde_json::to_vec(&map).map_err(std::io::Error::from)?;
            let mut packed = Vec::new();
            ZlibEncoder::new(&json[..], Compression::fast()).read_to_end(&mut packed)?;
            let framework = map.framework.clone();
            if is_whole {
                connection.execute("DELETE FROM coverage_maps WHERE framework = ?", [&framework])?;
            }
            let (ids, older): (Vec<_>, Vec<_>) = maps(connection, Some(&framework))?.into_iter().unzip();
            for position in CoverageIndex::new([map].into_iter().chain(older).collect()).obsolete() {
                connection.execute("DELETE FROM coverage_maps WHERE id = ?", [ids[position - 1]])?;
            }
            let insert = "INSERT INTO coverage_maps (made_at, framework, map) VALUES (?, ?, ?)";
            Ok(connection.execute(insert, (Time(Timestamp::now()), framework, packed)).map(drop)?)
        })
    }

    /// The maps of one framework, or of all.
    pub fn coverage(&self, framework: Option<&str>) -> Result<CoverageIndex, Error> {
        self.read(|connection| {
            Ok(CoverageIndex::new(maps(connection, framework)?.into_iter().map(|(_, map)| map).collect()))
        })
    }
}

/// Loads the maps, newest first. A map that another version of qa wrote in another form is skipped.
fn maps(connection: &Connection, framework: Option<&str>) -> Result<Vec<(i64, CoverageMap)>, Problem> {
    let select =
        "SELECT id, map FROM coverage_maps WHERE framework = coalesce(?, framework) ORDER BY id DESC";
    let mut select = connection.prepare(select)?;
    let rows = select.query_map([framework], |row| {
        let (id, packed): (i64, Vec<u8>) = row.try_into()?;
        let mut json = Vec::new();
        let map = ZlibDecoder::new(&packed[..])
            .read_to_end(&mut json)
            .ok()
            .and_then(|_| serde_json::from_slice(&json).ok());
        Ok(map.map(|map| (id, map)))
    })?;
    Ok(rows.filter_map(Result::transpose).collect::<Result<_, _>>()?)
}
