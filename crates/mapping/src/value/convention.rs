//! One date order or decimal mark for a whole column, worked out from all its cells.

/// Up to three rival conventions. Each cell that depends on one votes for those that it fits.
#[derive(Clone, Debug)]
pub(crate) struct Convention {
    /// A bit for each convention that cells are read under.
    allowed: u8,
    is_fixed: bool,
    /// Whether no convention fits every cell.
    is_mixed: bool,
    voters: u32,
    votes: [u32; 3],
    /// For each convention, the first cell that fits no other.
    witnesses: [Option<String>; 3],
    /// Whether some cell could come out differently under fewer conventions.
    has_doubts: bool,
}

/// Why a cell has no one value.
pub(crate) enum Doubt<T> {
    /// It fits no convention.
    Invalid,
    /// It has these two values.
    Ambiguous(T, T),
    /// It does not fit the convention of this other cell.
    Mixed(String),
}

impl Convention {
    pub fn new(fixed: Option<usize>) -> Self {
        let (allowed, is_fixed) = (fixed.map_or(0b111, |index| 1 << index), fixed.is_some());
        Self {
            allowed,
            is_fixed,
            is_mixed: false,
            voters: 0,
            votes: [0; 3],
            witnesses: Default::default(),
            has_doubts: false,
        }
    }

    /// Counts a cell that fits the first convention alone, if that one is allowed.
    #[inline]
    pub fn admits_first(&mut self) -> bool {
        let is_routine = self.allowed & 1 == 1 && self.witnesses[0].is_some();
        self.voters += u32::from(is_routine);
        self.votes[0] += u32::from(is_routine);
        is_routine
    }

    /// Chooses among a cell's readings. With `lean`, the first wins unless other cells rule it out.
    pub fn choose<T: PartialEq>(&mut self, cell: &str, readings: [Option<T>; 3], lean: bool) -> Result<T, Doubt<T>> {
        let fits = readings.iter().rev().fold(0, |bits, reading| bits << 1 | u8::from(reading.is_some()));
        self.voters += u32::from(fits != 0);
        self.votes.iter_mut().enumerate().for_each(|(index, votes)| *votes += u32::from(fits >> index & 1));
        if fits.count_ones() == 1 {
            self.witnesses[fits.trailing_zeros() as usize].get_or_insert_with(|| format!("\"{cell}\""));
        }
        if fits & self.allowed == 0 {
            let witness = self.witnesses[self.allowed.trailing_zeros() as usize]
                .clone()
                .unwrap_or_else(|| "the other cells".into());
            return Err(if fits == 0 || self.is_fixed { Doubt::Invalid } else { Doubt::Mixed(witness) });
        }
        let weighed = if self.is_mixed { fits } else { self.allowed };
        let mut values = readings
            .into_iter()
            .enumerate()
            .filter(|(index, _)| weighed >> index & 1 == 1)
            .filter_map(|(_, value)| value);
        let first = values.next().ok_or(Doubt::Invalid)?;
        let Some(second) = values.find(|value| *value != first) else { return Ok(first) };
        self.has_doubts = true;
        if lean && !self.is_mixed { Ok(first) } else { Err(Doubt::Ambiguous(first, second)) }
    }

    /// Narrows the conventions to what the votes show, and starts the count again. True if the cells that voted might
    /// now be read differently.
    pub fn settle(&mut self) -> bool {
        let most = self.votes.into_iter().max().unwrap_or(0);
        let leaders = self.votes.iter().rev().fold(0_u8, |bits, &votes| bits << 1 | u8::from(votes == most));
        let is_mixed = most < self.voters;
        let allowed = if is_mixed { 1 << leaders.trailing_zeros() } else { leaders };
        let differs = !self.is_fixed && (allowed, is_mixed) != (self.allowed, self.is_mixed);
        let matters = differs && (is_mixed || self.is_mixed || self.has_doubts || allowed & !self.allowed != 0);
        if differs {
            (self.allowed, self.is_mixed) = (allowed, is_mixed);
        }
        (self.voters, self.votes, self.has_doubts) = (0, [0; 3], false);
        matters
    }
}
