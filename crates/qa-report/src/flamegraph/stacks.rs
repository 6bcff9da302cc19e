//! Many stacks in little memory: each is its innermost frame and the stack that called it.

use indexmap::IndexSet;

use super::frames::frame_name;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct StackId(Option<usize>);

#[derive(Default)]
pub(super) struct Stacks {
    frames: IndexSet<String>,
    /// The printed name of each of `frames`.
    names: Vec<String>,
    calls: IndexSet<(StackId, usize)>,
}

impl Stacks {
    /// Adds a stack, whose frames go from the outermost in, and returns its id.
    pub(super) fn add<'a>(&mut self, frames: impl IntoIterator<Item = &'a str>) -> StackId {
        frames.into_iter().fold(StackId(None), |caller, frame| {
            let frame = self.frames.get_index_of(frame).unwrap_or_else(|| {
                self.names.push(frame_name(frame));
                self.frames.insert_full(frame.to_owned()).0
            });
            StackId(Some(self.calls.insert_full((caller, frame)).0))
        })
    }

    pub(super) fn frames(&self, stack: StackId) -> Vec<&str> {
        let calls = std::iter::successors(stack.0, |&call| self.calls[call].0.0);
        let mut frames: Vec<_> = calls.map(|call| self.names[self.calls[call].1].as_str()).collect();
        frames.reverse();
        frames
    }
}
