//! Where a path leads, once links and `..` are followed.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

/// Links are followed this many times, as the system does before it takes them for a circle.
const MAX_LINKS: u32 = 40;

/// The absolute path of the file that writing to `path` would replace or create.
pub(super) fn resolve(path: &Path) -> PathBuf {
    let mut links = 0;
    follow(std::env::current_dir().unwrap_or_default(), path, &mut links)
}

fn follow(mut place: PathBuf, path: &Path, links: &mut u32) -> PathBuf {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(place.pop()),
            component => place.push(component),
        }
        if *links < MAX_LINKS
            && let Ok(target) = fs::read_link(&place)
        {
            *links += 1;
            place.pop();
            place = follow(place, &target, links);
        }
    }
    place
}

/// Whether two paths name one file, which need not exist yet.
pub(crate) fn is_same_file(left: &Path, right: &Path) -> bool {
    let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    let (left, right) = (resolve(left), resolve(right));
    left == right || identity(&left).is_some_and(|left| Some(left) == identity(&right))
}

/// Whether the path names an open descriptor of this process, which may lead to any file.
pub(super) fn is_descriptor(path: &Path) -> bool {
    let is_named = |path: &Path| {
        ["/dev/stdout", "/dev/stderr"].iter().any(|name| path == Path::new(name))
            || ["/dev/fd", "/proc/self/fd"].iter().any(|folder| path.parent() == Some(Path::new(folder)))
    };
    is_named(path) || fs::read_link(path).is_ok_and(|target| is_named(&target))
}

/// Whether writing to the path replaces nothing, as with a pipe, a terminal or `/dev/null`.
pub(super) fn is_stream(path: &Path) -> bool {
    use std::os::unix::fs::FileTypeExt;
    let kind = path.metadata().map(|file| file.file_type());
    is_descriptor(path) || kind.is_ok_and(|kind| kind.is_char_device() || kind.is_fifo() || kind.is_socket())
}
