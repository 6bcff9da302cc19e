//! How values are written in columns.

use jiff::Timestamp;
use qa_tapj::Status;
use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ToSql, ToSqlOutput, ValueRef};
use rusqlite::{Connection, OptionalExtension, Result};
use serde::Serialize;
use serde::de::{DeserializeOwned, IntoDeserializer};
use sha2::{Digest, Sha256};

/// A value as JSON text.
pub(crate) struct Json<T>(pub(crate) T);

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self) -> Result<ToSqlOutput<'_>> {
        Ok(json(&self.0)?.into())
    }
}

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_str(value.as_str()?).map(Self).map_err(FromSqlError::other)
    }
}

/// A wrapper that stores an enum by the name that it has in TAP-J.
pub(crate) struct EnumName<T>(pub(crate) T);

impl<T: Serialize> ToSql for EnumName<T> {
    fn to_sql(&self) -> Result<ToSqlOutput<'_>> {
        Ok(json(&self.0)?.trim_matches('"').to_owned().into())
    }
}

impl<T: DeserializeOwned> FromSql for EnumName<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        let word = IntoDeserializer::<serde_json::Error>::into_deserializer(value.as_str()?);
        T::deserialize(word).map(Self).map_err(FromSqlError::other)
    }
}

/// A time as UTC text of fixed width, which sorts rightly and suits SQLite's date functions.
pub(crate) struct Time(pub(crate) Timestamp);

impl ToSql for Time {
    fn to_sql(&self) -> Result<ToSqlOutput<'_>> {
        Ok(format!("{:.9}", self.0).into())
    }
}

impl FromSql for Time {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        value.as_str()?.parse().map(Self).map_err(FromSqlError::other)
    }
}

/// A status by its number in the table `statuses`.
pub(crate) struct StatusCode(pub(crate) Status);

impl ToSql for StatusCode {
    fn to_sql(&self) -> Result<ToSqlOutput<'_>> {
        Ok(ToSqlOutput::from(match self.0 {
            Status::Pass => 0,
            Status::Fail => 1,
            Status::Error => 2,
            Status::Omit => 3,
            Status::Todo => 4,
        }))
    }
}

impl FromSql for StatusCode {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        Ok(Self(match value.as_i64()? {
            0 => Status::Pass,
            1 => Status::Fail,
            2 => Status::Error,
            3 => Status::Omit,
            4 => Status::Todo,
            other => return Err(FromSqlError::OutOfRange(other)),
        }))
    }
}

/// Seconds as whole microseconds, which take fewer bytes than a float.
pub(crate) struct Micros(pub(crate) f64);

impl ToSql for Micros {
    fn to_sql(&self) -> Result<ToSqlOutput<'_>> {
        Ok(((self.0 * 1e6).round() as i64).into())
    }
}

impl FromSql for Micros {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        Ok(Self(value.as_i64()? as f64 / 1e6))
    }
}

pub(crate) fn json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))
}

/// A 64-bit digest of `text`, which an index holds in place of the text.
pub(crate) fn digest(text: &str) -> i64 {
    Sha256::digest(text)[..8].iter().fold(0, |number, &byte| number << 8 | i64::from(byte))
}

/// The id of the row of `documents` that holds `value`. The row is added if it is new.
pub(crate) fn document(connection: &Connection, value: &impl Serialize) -> Result<i64> {
    let json = json(value)?;
    let digest = digest(&json);
    let mut find = connection.prepare_cached("SELECT id FROM documents WHERE digest = ?")?;
    match find.query_row([digest], |row| row.get(0)).optional()? {
        Some(known) => Ok(known),
        None => connection
            .prepare_cached("INSERT INTO documents (digest, json) VALUES (?, ?)")?
            .insert((digest, json)),
    }
}
