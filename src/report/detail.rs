//! How much of a plan's differences is shown.

/// From the most to the least.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Detail {
    /// Every line of every change, with nothing folded or summed up.
    Full,
    #[default]
    Usual,
    Brief,
    /// Which fields change, with only the values that fit on a line.
    Fields,
    /// Only which objects change.
    Names,
}

impl Detail {
    /// The next to try, if this one is too long.
    pub fn less(self) -> Option<Detail> {
        match self {
            Detail::Full => Some(Detail::Usual),
            Detail::Usual => Some(Detail::Brief),
            Detail::Brief => Some(Detail::Fields),
            Detail::Fields => Some(Detail::Names),
            Detail::Names => None,
        }
    }

    /// Of one object.
    pub fn most_changes(self) -> usize {
        match self {
            Detail::Full => usize::MAX,
            Detail::Usual => 40,
            Detail::Brief => 15,
            Detail::Fields => 8,
            Detail::Names => 0,
        }
    }

    /// Of one value.
    pub fn most_lines(self) -> usize {
        match self {
            Detail::Full => usize::MAX,
            Detail::Usual => 30,
            Detail::Brief => 8,
            Detail::Fields | Detail::Names => 0,
        }
    }

    /// Of one line.
    pub fn most_bytes(self) -> usize {
        match self {
            Detail::Full => usize::MAX,
            Detail::Usual => 300,
            Detail::Brief | Detail::Fields | Detail::Names => 160,
        }
    }
}
