//! The roofline: arithmetic intensity against throughput, under a device's ceilings.

mod dots;
mod roofs;
#[cfg(test)]
mod tests;

pub use roofs::{Cards, source};

use super::Entry;
use super::drawing::Palette;
use super::plot::Plot;
use crate::compute::algorithms::Selection;
use crate::compute::problem::{Problem, Range};
use crate::compute::tensor::DType;
use crate::measure::analysis::{Card, recorded_device};
use crate::measure::profile::{Conditions, Run};
use crate::measure::session::view_state::{Bytes, Flops, RooflineState};
use crate::measure::session::{FilteredRuns, ViewState};

/// One problem's roofline. A click gives a position among the entries.
pub struct Roofline<'a> {
    problem: Problem,
    conditions: Conditions<'a>,
    pub cards: Cards,
    pub entries: Vec<(Role<'a>, Entry<'a>)>,
    pub settings: &'a RooflineState,
}

/// Why an entry is on the plot.
#[derive(Clone, Copy, PartialEq)]
pub enum Role<'a> {
    Current,
    /// Of a problem that was shown before.
    Trail,
    /// Of the shown sweep, at this value of this field.
    Swept(&'a str, &'a str),
    Kept,
    Pinned,
    /// Of the second card.
    Overlaid,
}

impl Cards {
    /// The device's roofs and the second card's. `None` if its runs have no ceilings.
    pub fn of(filtered: FilteredRuns<'_>, dtype: DType, settings: &RooflineState) -> Option<Self> {
        let (device, ceilings) = (filtered.device, filtered.ceilings()?);
        Some(Self {
            own: Card::measured(device, &ceilings),
            cache: (device.cache_name(), ceilings.cache_bytes_per_s),
            others: Vec::from_iter(Card::overlaid(settings, filtered.runs, device).map(|card| (card, dtype))),
            dtype,
        })
    }
}

impl<'a> Roofline<'a> {
    /// The current entries, with all else that the view state asks for: the sweep through this problem, the
    /// kept and pinned runs, and the second card.
    pub fn of(
        problem: Problem,
        current: Vec<Entry<'a>>,
        filtered: FilteredRuns<'a>,
        view_state: &'a ViewState,
    ) -> Option<Self> {
        let (settings, selections) = (&view_state.roofline, Vec::from_iter(current.iter().map(Entry::asked)));
        let mut roofline = Self {
            problem,
            conditions: filtered.conditions(problem),
            cards: Cards::of(filtered, problem.dtype, settings)?,
            entries: current.into_iter().map(|entry| (Role::Current, entry)).collect(),
            settings,
        };
        if let Some(sweep) = view_state.sweeps.all.get(view_state.sweeps.shown) {
            roofline.add_sweep(&sweep.across, &selections, filtered);
        }
        let kept = view_state.compare.kept.iter().map(|kept| (Role::Kept, &kept.run));
        for (role, run) in view_state.pinned.iter().map(|run| (Role::Pinned, run)).chain(kept) {
            roofline.add_guest(role, run, filtered);
        }
        roofline.add_overlaid(&selections, filtered);
        Some(roofline)
    }

    fn add_sweep(&mut self, across: &'a Range, selections: &[Selection], filtered: FilteredRuns<'a>) {
        for value in &across.values {
            let Ok(problem) = self.problem.with(&across.field, value) else { continue };
            let runs = selections.iter().filter_map(|selection| filtered.find(&problem, selection));
            let role = Role::Swept(&across.field, value);
            self.entries.extend(runs.map(|run| (role, Entry::of(run, filtered.ceilings()))));
        }
        if self.with_role(|role| matches!(role, Role::Swept(..))).all(|entry| *entry.problem == self.problem)
        {
            self.entries.retain(|(role, _)| *role == Role::Current);
        }
    }

    /// A run of another device brings that device's roofs, so that it is not read against these.
    fn add_guest(&mut self, role: Role<'a>, run: &'a Run, filtered: FilteredRuns<'a>) {
        let Some(ceilings) = filtered.runs.ceilings(&run.device).or(run.ceilings) else { return };
        let is_shown =
            self.with_role(|role| matches!(role, Role::Current | Role::Pinned)).any(|it| it.run == Some(run));
        if role == Role::Pinned || !is_shown {
            self.entries.push((role, Entry::of(run, Some(ceilings))));
        }
        let (card, dtype) = (Card::measured(&run.device, &ceilings), run.problem.dtype);
        let is_drawn = |(other, its): &(Card, DType)| {
            other.name == card.name && card.roofs.unit_for(*its) == card.roofs.unit_for(dtype)
        };
        if card.name != self.cards.own.name && !self.cards.others.iter().any(is_drawn) {
            self.cards.others.push((card, dtype));
        }
    }

    /// The second card's runs of this layer, at the nearest batch size that it has.
    fn add_overlaid(&mut self, selections: &[Selection], shown: FilteredRuns<'a>) {
        let Some((device, runs)) = self
            .overlaid_card()
            .filter(|card| card.is_measured())
            .and_then(|card| recorded_device(&card.name, shown.runs))
        else {
            return;
        };
        let (filtered, batch) = (runs.on(device, shown.cache, shown.workspace_limit), self.problem.input.n);
        let is_alike = |mut problem: Problem| {
            problem.input.n = batch;
            problem == self.problem
        };
        let alike = runs.all().iter().filter(|run| is_alike(run.problem) && filtered.holds(run));
        let Some(problem) =
            alike.map(|run| run.problem).min_by_key(|problem| problem.input.n.abs_diff(batch))
        else {
            return;
        };
        let runs = selections.iter().filter_map(|selection| filtered.find(&problem, selection));
        self.entries.extend(runs.map(|run| (Role::Overlaid, Entry::of(run, filtered.ceilings()))));
    }

    /// Adds what was shown before, the latest first, unless it is on the plot already.
    pub fn add_trail(&mut self, trail: impl Iterator<Item = Entry<'a>>) {
        let shown =
            self.with_role(|role| matches!(role, Role::Swept(..) | Role::Kept)).map(|entry| *entry.problem);
        let shown = Vec::from_iter(shown.chain([self.problem]));
        // A file's earlier versions are of the problem itself.
        let is_new = |entry: &Entry<'_>| !shown.contains(entry.problem) || *entry.problem == self.problem;
        self.entries.extend(trail.filter(is_new).map(|entry| (Role::Trail, entry)));
    }

    fn with_role(&self, is_wanted: impl Fn(Role<'a>) -> bool) -> impl Iterator<Item = &Entry<'a>> {
        self.entries.iter().filter(move |(role, _)| is_wanted(*role)).map(|(_, entry)| entry)
    }

    fn overlaid_card(&self) -> Option<&Card> {
        self.cards
            .others
            .iter()
            .map(|(card, _)| card)
            .find(|card| Some(&card.name) == self.settings.overlay.as_ref())
    }

    pub fn has_measured_bytes(&self) -> bool {
        let own = |role| matches!(role, Role::Current | Role::Trail);
        self.with_role(own).any(|entry| entry.run.is_some_and(|run| run.counted().is_some()))
    }

    pub fn plot(&self, palette: &'static Palette) -> Plot {
        let uses_measured_bytes = self.settings.bytes == Bytes::Measured && self.has_measured_bytes();
        let (dots, bound) = (self.dots(uses_measured_bytes), self.bound_on_overlaid_card());
        let points = dots.iter().flat_map(dots::Dot::places).chain(bound.as_ref().map(|bound| bound.at));
        let bytes = if uses_measured_bytes { "measured" } else { "modelled" };
        let flops = if self.settings.flops == Flops::Definition { "Effective" } else { "Executed" };
        let titles = [format!("FLOP per {bytes} byte of DRAM"), format!("{flops} {}", self.cards.unit().1)];
        let mut plot = self.cards.plot(&Vec::from_iter(points), titles, palette);
        dots::draw(&mut plot, &dots);
        bound.into_iter().for_each(|bound| bound.draw(&mut plot));
        self.cards.label_ridge(&mut plot);
        plot
    }
}
