//! From the arguments of `run` to its jobs, and to what its session should show.

use std::collections::HashSet;

use super::Arguments;
use crate::compute::algorithms::Selection;
use crate::compute::problem::{Problem, Range, Sweep};
use crate::measure::profile::{Job, Settings};
use crate::measure::session::ViewState;
use crate::show::cli::Failure;

impl Arguments {
    pub(super) fn jobs(&self) -> Result<(Vec<Job>, ViewState), Failure> {
        let (mut view_state, mut problems) = (ViewState::default(), Vec::new());
        for problem in self.problems.listed()? {
            problems.extend(self.problems.variation().of(problem)?);
            view_state.sweeps.all.extend(self.sweep(problem));
        }
        for name in &self.problems.suite {
            let (variants, earlier) =
                (self.problems.variants(name)?, HashSet::<Problem>::from_iter(problems.iter().copied()));
            let layers = (0..variants.iter().map(|suite| suite.layers.len()).max().unwrap_or(0))
                .flat_map(|index| variants.iter().filter_map(move |suite| suite.layers.get(index)));
            problems.extend(layers.map(|layer| layer.problem).filter(|problem| !earlier.contains(problem)));
            view_state.compare.suites.extend(variants);
        }
        view_state.compare.suite = (!self.problems.suite.is_empty()).then_some(0);
        let job = |problem| Job {
            problem,
            selections: Selection::or_all_for(&self.algo, &problem),
            settings: self.settings(),
        };
        Ok((problems.into_iter().map(job).collect(), view_state))
    }

    /// The sweep that the lists make of a problem, if one or two of them have several values.
    fn sweep(&self, problem: Problem) -> Option<Sweep> {
        let variation = self.problems.variation();
        let lists = variation.lists();
        let mut ranges =
            lists.iter().filter_map(|(field, values)| Range::parse(field, &values.join(",")).ok());
        let sweep = Sweep {
            problem: *variation.of(problem).ok()?.first()?,
            across: ranges.next()?,
            down: ranges.next(),
        };
        ranges.next().is_none().then_some(sweep)
    }

    fn settings(&self) -> Settings {
        Settings {
            cache: self.cache,
            seed: self.seed,
            sampling_budget_s: self.time_budget,
            noise_target: self.noise_target,
            tuning_budget_s: self.tune.then_some(self.tune_budget),
            is_untuned: self.untuned,
            workspace_limit: self.limit.workspace_limit,
            reads_counters: !self.no_counters,
            diagnoses: self.diagnose,
            timeout_s: self.timeout,
        }
    }
}
