//! Queues that take turns, so that a long one delays the others by one item at a time.

use std::collections::VecDeque;

pub struct Lanes<N, T> {
    /// The first has the next turn. None is empty.
    lanes: VecDeque<(N, VecDeque<T>)>,
}

impl<N, T> Default for Lanes<N, T> {
    fn default() -> Self {
        Lanes { lanes: VecDeque::new() }
    }
}

impl<N: PartialEq, T> Lanes<N, T> {
    pub fn push(&mut self, name: N, item: T) {
        match self.lanes.iter_mut().find(|(known, _)| *known == name) {
            Some((_, items)) => items.push_back(item),
            None => self.lanes.push_back((name, VecDeque::from([item]))),
        }
    }

    pub fn pop(&mut self) -> Option<T> {
        let (name, mut items) = self.lanes.pop_front()?;
        let item = items.pop_front();
        if !items.is_empty() {
            self.lanes.push_back((name, items));
        }
        item
    }
}
