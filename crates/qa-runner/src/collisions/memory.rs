//! The collisions of earlier runs, which are kept in a file of the project.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::collision::Collision;
use crate::config::Config;

pub(super) const FILE: &str = ".qa/collisions.json";

#[derive(Default)]
pub(crate) struct Memory {
    project: PathBuf,
    pub(super) collisions: Vec<Collision>,
}

impl Memory {
    /// A run that must show collisions as they are remembers none.
    pub(crate) fn open(config: &Config) -> Self {
        if config.execution.handles_collisions() { Self::read(&config.project) } else { Self::default() }
    }

    /// A damaged file counts as empty, since its collisions will be found again. Files that are gone are left out.
    fn read(project: &Path) -> Self {
        let text = std::fs::read(project.join(FILE)).unwrap_or_default();
        let mut collisions: Vec<Collision> = serde_json::from_slice(&text).unwrap_or_default();
        collisions.retain_mut(|collision| {
            let needed = collision.files.len().clamp(1, 2);
            collision.files.retain(|file| project.join(file).exists());
            collision.files.len() >= needed
        });
        Self { project: project.to_owned(), collisions }
    }

    /// Adds to the file, which another run may have written meanwhile. Returns whether it did: a project in
    /// which qa keeps nothing gets no such file either.
    pub(super) fn save(&self, found: &[Collision]) -> io::Result<bool> {
        let path = self.project.join(FILE);
        let Some(folder) = path.parent().filter(|folder| folder.is_dir()) else { return Ok(false) };
        let mut collisions = Self::read(&self.project).collisions;
        found.iter().for_each(|collision| collision.clone().merge_into(&mut collisions));
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(&serde_json::to_vec_pretty(&collisions)?)?;
        file.persist(&path)?;
        Ok(true)
    }

    /// The line that says which of a run's test files are kept apart, if any are.
    pub(super) fn reminder(&self, is_selected: impl Fn(&str) -> bool) -> Option<String> {
        let is_relevant = |collision: &&Collision| {
            collision.files.iter().filter(|file| is_selected(file)).count() >= collision.files.len().min(2)
        };
        let relevant: Vec<&Collision> = self.collisions.iter().filter(is_relevant).collect();
        let what: Vec<String> = relevant.iter().map(|collision| collision.describe()).collect();
        let advice = relevant.iter().map(|collision| collision.advice()).max()?;
        Some(format!(
            "{} in an earlier run, so they run apart.{advice} Delete {FILE} once that is fixed.",
            what.join(", and ")
        ))
    }

    /// A bit for each collision, by the files in it. Beyond 64 they share bits, which only keeps more apart.
    pub(crate) fn bits(&self) -> HashMap<String, u64> {
        let mut bits = HashMap::new();
        for (index, collision) in self.collisions.iter().enumerate() {
            for file in &collision.files {
                *bits.entry(file.clone()).or_default() |= 1 << (index % 64);
            }
        }
        bits
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn survives_damage_and_forgets_files_that_are_gone() {
        let project = tempfile::tempdir().unwrap();
        let (root, of) = (project.path(), Collision::of);
        let found = [of("box", "a b gone"), of("port", "a gone"), of("own", "b"), of("old", "gone")];
        assert!(!Memory::read(root).save(&found).unwrap());

        fs::create_dir(root.join(".qa")).unwrap();
        ["a", "b", FILE].iter().for_each(|file| fs::write(root.join(file), "[{").unwrap());
        assert_eq!(Memory::read(root).collisions, []);
        assert!(Memory::read(root).save(&found).unwrap());
        assert_eq!(Memory::read(root).collisions, [of("box", "a b"), of("own", "b")]);
        assert_eq!(Memory::read(root).bits(), [("a".to_owned(), 1), ("b".to_owned(), 3)].into());
    }
}
