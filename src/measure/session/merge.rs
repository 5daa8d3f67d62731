//! A three-way merge of sessions, for two processes that save to one file.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use serde::{Deserialize, Serialize};

use super::view_state::KeptRun;
use super::{Session, ViewState};
use crate::measure::profile::Run;

/// What a process last read from a file or saved to it: the common ancestor of a merge.
#[derive(Clone, Serialize, Deserialize)]
pub struct Ancestor {
    /// The session without its runs. Only their fingerprints are needed.
    session: Session,
    runs: HashSet<u64>,
}

impl Ancestor {
    pub fn of(session: &Session) -> Self {
        let mut bare = Session::new(session.problem, session.selections.clone(), Vec::new());
        bare.view_state = session.view_state.clone();
        Self { session: bare, runs: session.runs.iter().map(fingerprint).collect() }
    }

    /// Our session, with all that has been added to theirs since this ancestor.
    pub fn merge(&self, ours: &Session, theirs: Session) -> Session {
        let old = &self.session;
        let mut merged = Session::new(
            changed(&old.problem, &ours.problem, &theirs.problem),
            changed(&old.selections, &ours.selections, &theirs.selections),
            self.merge_runs(&ours.runs, theirs.runs),
        );
        merged.view_state = merge_view_states(&old.view_state, &ours.view_state, &theirs.view_state);
        merged
    }

    /// An old run goes if we dropped it or they measured it again. If both did, both new runs stay.
    fn merge_runs(&self, ours: &[Run], theirs: Vec<Run>) -> Vec<Run> {
        let [our_prints, their_prints] =
            [ours, &theirs].map(|runs| Vec::from_iter(runs.iter().map(fingerprint)));
        let [we_have, they_have] = [&our_prints, &their_prints].map(HashSet::<_>::from_iter);
        let is_added = |print: &u64| !self.runs.contains(print) && !we_have.contains(print);
        let added = theirs.into_iter().zip(&their_prints).filter(|(_, print)| is_added(print));
        let added: Vec<Run> = added.map(|(run, _)| run).collect();

        let mut by_problem = HashMap::<_, Vec<&Run>>::new();
        added.iter().for_each(|run| by_problem.entry(run.problem).or_default().push(run));
        let is_replaced = |run: &Run, print: &u64| {
            let mut newer = by_problem.get(&run.problem).into_iter().flatten();
            self.runs.contains(print)
                && !they_have.contains(print)
                && newer.any(|new| {
                    (&new.device, new.cache) == (&run.device, run.cache) && run.answers(&new.asked())
                })
        };
        let kept = ours.iter().zip(&our_prints).filter(|(run, print)| !is_replaced(run, print));
        let mut merged: Vec<Run> = kept.map(|(run, _)| run.clone()).collect();
        merged.extend(added);
        merged
    }
}

fn merge_view_states(old: &ViewState, ours: &ViewState, theirs: &ViewState) -> ViewState {
    if ours == old || theirs == old {
        return changed(old, ours, theirs);
    }
    let mut merged = ours.clone();
    merged.picture = changed(&old.picture, &ours.picture, &theirs.picture);
    merged.pinned = changed(&old.pinned, &ours.pinned, &theirs.pinned);
    merged.typed_values = changed(&old.typed_values, &ours.typed_values, &theirs.typed_values);
    merged.notes = changed(&old.notes, &ours.notes, &theirs.notes);
    if theirs.notes != old.notes && !merged.notes.contains(&theirs.notes) {
        let added = theirs.notes.strip_prefix(&old.notes).unwrap_or(&theirs.notes);
        merged.notes = format!("{}\n\n{}", ours.notes, added.trim_start());
    }
    let [old_rates, our_rates, their_rates] = [old, ours, theirs].map(|state| state.roofline.typed_ceilings);
    merged.roofline.typed_ceilings = changed(&old_rates, &our_rates, &their_rates);
    // A kept run is the same one, whether or not it has become a baseline.
    let is_new = |kept: &&KeptRun| {
        old.compare
            .kept
            .iter()
            .chain(&ours.compare.kept)
            .all(|other| (&other.run, &other.origin) != (&kept.run, &kept.origin))
    };
    merged.compare.kept.extend(theirs.compare.kept.iter().filter(is_new).cloned());
    add_new(&mut merged.compare.suites, &old.compare.suites, &theirs.compare.suites);
    add_new(&mut merged.sweeps.all, &old.sweeps.all, &theirs.sweeps.all);
    merged
}

/// The value that was changed, which is ours if both were.
fn changed<T: Clone + PartialEq>(old: &T, ours: &T, theirs: &T) -> T {
    if ours == old { theirs.clone() } else { ours.clone() }
}

fn add_new<T: Clone + PartialEq>(ours: &mut Vec<T>, old: &[T], theirs: &[T]) {
    let new =
        Vec::from_iter(theirs.iter().filter(|item| !old.contains(item) && !ours.contains(item)).cloned());
    ours.extend(new);
}

/// Tells one measurement from another, and is the same after a trip through the file.
fn fingerprint(run: &Run) -> u64 {
    let samples = run.measurement.iter().flat_map(|measurement| &measurement.samples_us);
    let asked = (run.problem, &run.selection, &run.device.name, run.cache, run.seed, run.workspace_limit);
    let outcome = (format!("{:?}", run.status), Vec::from_iter(samples.map(|time_us| time_us.to_bits())));
    BuildHasherDefault::<DefaultHasher>::default().hash_one((asked, outcome))
}
