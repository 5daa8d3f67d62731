//! Runs side by side, in groups that can be compared, each with its baseline.

mod table;

use super::{Entry, differences};
use crate::compute::problem::Problem;
use crate::measure::analysis::{by_speed, most_accurate};

use crate::measure::profile::statistics::{Outcome, Ratio};
use crate::measure::profile::{Conditions, Run};
use crate::measure::session::view_state::{Baseline, CompareState};
use crate::measure::session::{FilteredRuns, distinct};
use crate::units;

#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub entry: Entry<'a>,
    /// The file that it came from.
    origin: Option<&'a str>,
    /// Kept rows come first, in the order in which they are stored.
    pub is_kept: bool,
}

struct Group<'a> {
    conditions: Conditions<'a>,
    /// These, its rivals and its baseline are positions among all the rows.
    rows: Vec<usize>,
    /// The rows that are ranked with its own, which they include.
    rivals: Vec<usize>,
    baseline: Option<usize>,
}

pub struct Comparison<'a> {
    pub rows: Vec<Row<'a>>,
    /// The last is that of the shown problem.
    groups: Vec<Group<'a>>,
    /// The baseline of every group, if the user has chosen one.
    across: Option<usize>,
}

impl<'a> Comparison<'a> {
    /// The kept runs, and after them the entries of the shown problem.
    pub fn of(
        table: &'a CompareState,
        problem: Problem,
        current: &[Entry<'a>],
        filtered: FilteredRuns<'a>,
    ) -> Self {
        let shown = filtered.conditions(problem);
        let kept = table.kept.iter().map(|kept| {
            // A run from another file is shown against its own ceilings.
            let ceilings = filtered.runs.ceilings(&kept.run.device).filter(|_| kept.origin.is_none());
            let entry = Entry::of(&kept.run, ceilings.or(kept.run.ceilings));
            (Row { entry, origin: kept.origin.as_deref(), is_kept: true }, kept.run.conditions())
        });
        let current = current.iter().map(|&entry| (Row { entry, origin: None, is_kept: false }, shown));
        let (rows, conditions): (Vec<_>, Vec<_>) = kept.chain(current).unzip();

        let others = conditions.iter().copied().filter(|conditions| *conditions != shown);
        let all = Vec::from_iter(distinct(others).into_iter().chain([shown]));
        // A WTConv layer is ranked with the depthwise layer that it replaces, if that is there.
        let heads = Vec::from_iter(all.iter().map(|&own @ (problem, device, cache, limit)| {
            let replaced = problem.replaced_layer().map(|replaced| (replaced, device, cache, limit));
            replaced.filter(|replaced| all.contains(replaced)).unwrap_or(own)
        }));
        let rows_of =
            |own: Conditions<'a>| Vec::from_iter((0..rows.len()).filter(|&index| conditions[index] == own));
        let groups = all.iter().zip(&heads).map(|(&own, head)| {
            let followers = all.iter().zip(&heads).filter(|(other, its)| *its == head && *other != head);
            let rivals = Vec::from_iter(
                [head].into_iter().chain(followers.map(|(other, _)| other)).flat_map(|it| rows_of(*it)),
            );
            Group {
                conditions: own,
                rows: rows_of(own),
                baseline: baseline_among(&rivals, &rows, table),
                rivals,
            }
        });
        let groups = Vec::from_iter(groups.filter(|group| !group.rows.is_empty()));
        let is_shown =
            |(across, device): &(Problem, String)| (*across, device.as_str()) == (shown.0, shown.1);
        let across = match table.baseline {
            Some(Baseline::Kept(index)) if index < table.kept.len() => Some(index),
            _ if table.across_groups.as_ref().is_some_and(is_shown) => {
                groups.last().and_then(|group| group.baseline)
            }
            _ => None,
        };
        Self { across: across.filter(|_| groups.len() > 1), rows, groups }
    }

    pub fn has_several_groups(&self) -> bool {
        self.groups.first().is_some_and(|group| group.rivals.len() < self.rows.len())
    }

    pub fn is_across_groups(&self) -> bool {
        self.across.is_some()
    }

    /// The baseline of the shown problem's rows.
    pub fn baseline(&self) -> Option<usize> {
        self.across.or(self.groups.iter().rev().find_map(|group| group.baseline))
    }

    /// The edit that makes a row the baseline of its own group, or of all.
    pub fn choose(&self, row: usize, is_across: bool) -> impl FnOnce(&mut CompareState) + use<> {
        let group = self.groups.iter().find(|group| group.rows.contains(&row));
        let members = group.map(|group| group.rivals.clone()).unwrap_or_default();
        let shown = group.map(|group| (group.conditions.0, group.conditions.1.to_owned()));
        let (is_kept, selection) = (self.rows[row].is_kept, self.rows[row].entry.asked());
        move |table| {
            for (index, kept) in
                table.kept.iter_mut().enumerate().filter(|(index, _)| members.contains(index))
            {
                kept.is_baseline = index == row;
            }
            table.across_groups = shown.filter(|_| is_across && !is_kept);
            table.baseline = match (is_kept, is_across) {
                (false, _) => Some(Baseline::Current(selection)),
                (true, true) => Some(Baseline::Kept(row)),
                (true, false) => table.baseline.take().filter(|old| matches!(old, Baseline::Current(_))),
            };
        }
    }

    fn runs_of(&self, rows: &[usize]) -> impl Iterator<Item = &'a Run> {
        rows.iter().filter_map(|&index| self.rows[index].entry.verified())
    }

    /// The rows that a group's rows are ranked among.
    fn rivals(&self, group: &Group<'_>) -> Vec<usize> {
        if self.is_across_groups() { (0..self.rows.len()).collect() } else { group.rivals.clone() }
    }

    /// Names the fastest and the most accurate of the last group that has two runs.
    pub fn summary(&self) -> Option<String> {
        let ranked = |group| Some(by_speed(self.runs_of(&self.rivals(group)))).filter(|runs| runs.len() > 1);
        let (group, runs) = self.groups.iter().rev().find_map(|group| Some((group, ranked(group)?)))?;
        let is_of_shown = self.groups.last().is_some_and(|last| std::ptr::eq(last, group));
        let name = |run: &Run| {
            let is_its = |row: &Row<'_>| row.entry.run.is_some_and(|own| std::ptr::eq(own, run));
            let is_only_kept = self.rows.iter().filter(|row| is_its(row)).all(|row| row.is_kept);
            let has_twin = runs.iter().any(|&other| {
                !std::ptr::eq(other, run)
                    && other.asked() == run.asked()
                    && other.conditions() == run.conditions()
            });
            format!("{}{}", if is_only_kept && has_twin { "the kept " } else { "" }, run.asked())
        };
        let fastest = runs[0];
        // Across groups, the rival that matters is the best of another group.
        let rival = runs[1..].iter().find(|run| run.conditions() != fastest.conditions()).unwrap_or(&runs[1]);
        let told_from = |run: &Run, other: &Run| match differences(run.conditions(), other.conditions()) {
            words if words.is_empty() => name(run),
            _ if run.problem.operator.name() != other.problem.operator.name()
                && run.device == other.device =>
            {
                format!("{} ({})", name(run), run.problem.operator.name())
            }
            words => format!("{} ({})", name(run), words.join(", ")),
        };
        let (ratio, rival_name) = (Ratio::of(rival, fastest)?, told_from(rival, fastest));
        let lead = match ratio.outcome() {
            Outcome::Slower => format!("{}× ahead of {rival_name}", units::figure(ratio.estimate)),
            Outcome::Same => format!("tied with {rival_name}"),
            _ => format!("not clearly ahead of {rival_name}"),
        };
        let accurate = match most_accurate(runs.iter().copied()) {
            _ if rival.conditions() != fastest.conditions() => String::new(),
            all if all.len() == runs.len() => " All are as accurate.".into(),
            some => format!(" Most accurate: {}.", Vec::from_iter(some.into_iter().map(name)).join(", ")),
        };
        Some(format!(
            "Fastest{}: {}, {lead}.{accurate}",
            if is_of_shown { "" } else { " of the kept" },
            told_from(fastest, rival)
        ))
    }
}

/// The chosen baseline of a group. If there is none, the first run that can win stands in.
fn baseline_among(members: &[usize], rows: &[Row<'_>], table: &CompareState) -> Option<usize> {
    let verified = members.iter().filter_map(|&index| Some((index, rows[index].entry.verified()?)));
    let preference = |&(index, run): &(usize, &Run)| {
        let is_chosen = table.kept.get(index).is_some_and(|kept| kept.is_baseline);
        let is_named =
            matches!(&table.baseline, Some(Baseline::Current(selection)) if run.answers(selection));
        (!is_chosen, !is_named, is_named && rows[index].is_kept, !run.can_win())
    };
    verified.min_by_key(preference).map(|(index, _)| index)
}
