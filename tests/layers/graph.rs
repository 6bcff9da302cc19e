//! Which module of a crate imports which, and the circles among those imports.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fmt;

use crate::source::{Crate, Segments};

/// A module's mention of an item that another module of the crate defines.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Import {
    pub(crate) from: Segments,
    /// The module that defines the item, whichever modules re-export it.
    pub(crate) to: Segments,
    path: Segments,
}

impl fmt::Display for Import {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} uses `{}` of {}", name(&self.from), self.path.join("::"), name(&self.to))
    }
}

pub(crate) fn imports(source: &Crate) -> BTreeSet<Import> {
    let mut found = BTreeSet::new();
    for (from, module) in &source.modules {
        let paths = module.uses.iter().map(|path| (path, false));
        for (path, is_export) in paths.chain(module.exports.iter().map(|path| (path, true))) {
            let Some(to) = resolve(source, from, path) else { continue };
            // A module that re-exports an item of its child does not depend on the child.
            if to != *from && !(is_export && to.starts_with(from)) {
                found.insert(Import { from: from.clone(), to, path: path.clone() });
            }
        }
    }
    found
}

/// Finds the module that defines what `path` names in `from`. A path into another crate gives `None`.
fn resolve(source: &Crate, from: &[String], path: &[String]) -> Option<Segments> {
    let mut module = from.to_vec();
    for (index, segment) in path.iter().enumerate() {
        let child = [&module[..], &path[index..=index]].concat();
        let is_last = index + 1 == path.len();
        // A lone word that is also a child's name is a variable or a field.
        let is_child = source.modules.contains_key(&child) && path.len() > 1;
        let imported = source.modules[&module].names.get(segment);
        match (segment.as_str(), imported) {
            ("crate", _) => module.clear(),
            ("super", _) => module.truncate(module.len() - 1),
            ("self", _) => {}
            (_, None) if is_child => module = child,
            // After `use run::run`, only the last segment of a path can be the function.
            (_, Some(_)) if is_child && !is_last => module = child,
            // `use time::time` names another crate, and not itself.
            (_, Some(target)) if target[0] == *segment && !source.modules.contains_key(&child) => {
                return None;
            }
            (_, Some(target)) => {
                module = resolve(source, &module, target)?;
                if module.last() != target.last() {
                    break;
                }
            }
            (_, None) if index == 0 => return None,
            (_, None) => break,
        }
    }
    Some(module)
}

/// Describes the shortest circle through each module that is in one.
///
/// Every module with children has a graph of its own. Its nodes are the module's own file and each child, and a
/// child stands for all the modules below it.
pub(crate) fn circles(source: &Crate) -> Vec<String> {
    let imports = imports(source);
    let mut graphs = BTreeMap::<&[String], Graph>::new();
    for import in &imports {
        let depth = import.from.iter().zip(&import.to).take_while(|(left, right)| left == right).count();
        let [from, to] = [&import.from, &import.to].map(|module| &module[..module.len().min(depth + 1)]);
        graphs.entry(&import.from[..depth]).or_default().entry(from).or_default().entry(to).or_insert(import);
    }
    let mut found = BTreeSet::new();
    for graph in graphs.values() {
        for mut circle in graph.keys().filter_map(|start| shortest_circle(graph, start)) {
            let first = (0..circle.len()).min_by_key(|&index| circle[index]).unwrap();
            circle.rotate_left(first);
            circle.push(circle[0]);
            let names: Vec<_> = circle.iter().map(|module| name(module)).collect();
            let steps: String =
                circle.windows(2).map(|pair| format!("\n    {}", graph[pair[0]][pair[1]])).collect();
            found.insert(names.join(" -> ") + &steps);
        }
    }
    found.into_iter().collect()
}

/// For each node, the nodes that it imports, each with one import as the example.
type Graph<'a> = BTreeMap<&'a [String], BTreeMap<&'a [String], &'a Import>>;

fn shortest_circle<'a>(graph: &Graph<'a>, start: &'a [String]) -> Option<Vec<&'a [String]>> {
    let (mut routes, mut seen) = (VecDeque::from([vec![start]]), BTreeSet::new());
    while let Some(route) = routes.pop_front() {
        for &next in graph.get(route[route.len() - 1]).into_iter().flat_map(BTreeMap::keys) {
            if next == start {
                return Some(route);
            }
            if seen.insert(next) {
                routes.push_back([&route[..], &[next]].concat());
            }
        }
    }
    None
}

pub(crate) fn name(module: &[String]) -> String {
    if module.is_empty() { "crate".to_owned() } else { module.join("::") }
}
