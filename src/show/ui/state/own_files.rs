//! The user's own files: those that were opened to be run, and the versions of them that have runs.

use std::path::Path;
use std::sync::Arc;

use super::State;
use crate::compute::algorithms::Selection;
use crate::compute::problem::Suite;
use crate::measure::profile::Run;

impl State {
    /// Makes this version of a file its line in the list, with the options that it still has.
    pub fn open_file(&mut self, mut selection: Selection) {
        let old = self.choices.iter().find(|choice| choice.selection.algorithm == selection.algorithm);
        let is_new = old.is_none();
        let mut options = old.map(|choice| choice.selection.options.clone()).unwrap_or_default();
        let specs = || selection.definition().into_iter().flat_map(|algorithm| algorithm.options());
        options.0.retain(|name, value| {
            specs().any(|it| it.name == *name && it.values().skip(1).any(|it| it == value))
        });
        selection.options = options;
        // Otherwise the file would not even be listed.
        if let Some(algorithm) = selection.definition().filter(|it| is_new && !it.is_meant_for(&self.problem))
        {
            let layers = Suite::built_in().into_iter().flat_map(|suite| suite.layers);
            let problem = layers.map(|layer| layer.problem).find(|problem| algorithm.is_meant_for(problem));
            problem.into_iter().for_each(|problem| self.set_problem(problem));
        }
        self.opened_files.retain(|other| other.algorithm != selection.algorithm);
        self.opened_files.push(selection.clone());
        self.select(selection);
        self.picked = None;
        self.mark_changed();
    }

    /// A selection from a run has no permission to run, unless its text is that of an opened file.
    pub(super) fn permitted(&self, selection: Selection) -> Selection {
        let opened = self.opened_files.iter().find(|file| file.is_same_code(&selection));
        opened.map_or(selection.clone(), |file| file.with_options(selection.options))
    }

    /// Whether the session holds the text of a user's file.
    pub fn has_own_code(&self) -> bool {
        let of_runs = self.runs.all().iter().map(|run| &run.selection);
        self.choices.iter().map(|choice| &choice.selection).chain(of_runs).any(|it| it.source.is_some())
    }

    pub fn opened_paths(&self) -> impl Iterator<Item = &Path> {
        self.opened_files.iter().filter_map(Selection::path)
    }

    /// The runs of each version of this file on the shown problem, the oldest first.
    pub fn versions_of(&self, file: &Selection) -> Vec<&Arc<Run>> {
        let runs = self.filtered_runs().filter(|_| file.source.is_some());
        let mut runs = runs.map(|runs| runs.latest_shared(&self.problem)).unwrap_or_default();
        runs.retain(|run| run.selection.algorithm == file.algorithm);
        runs
    }
}
