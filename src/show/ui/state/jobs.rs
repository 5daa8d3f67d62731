//! What the workers should be doing.

use super::{Source, State};
use crate::compute::algorithms::Selection;
use crate::compute::algorithms::paper::Paper;
use crate::compute::problem::Problem;
use crate::measure::analysis::papers::Evidence;
use crate::measure::harness::CacheState;
use crate::measure::profile::{Job, Run, Settings};
use crate::measure::session::distinct;

#[derive(Default)]
pub struct Queue {
    /// The job that Run or Tune asked for, on the problem that is shown.
    pub asked: Option<Job>,
    /// The remaining jobs of a sweep, of suites or of a paper's claims.
    pub series: Vec<Job>,
    /// Set by Stop, and cleared by the next change.
    pub is_paused: bool,
}

impl State {
    /// Why nothing can be measured now, if that is so.
    pub fn why_not_runnable(&self) -> Option<&'static str> {
        match (&self.source, &self.machine) {
            (Source::Machine, Some(_)) => None,
            (Source::Machine, None) => Some("No device is open"),
            _ => Some("These runs are a recording: go back to this machine to measure"),
        }
    }

    pub fn selections_for(&self, problem: &Problem) -> Vec<Selection> {
        let choices = self.choices.iter().filter(|choice| choice.is_enabled && choice.is_meant_for(problem));
        distinct(choices.map(|choice| choice.selection.clone()).filter(Selection::may_run))
    }

    /// A job for the ticked algorithms, without those whose plans say that they do not apply. It reverses the
    /// list, so that the baselines, which are the slowest, run last.
    pub fn job(&self, tuning_budget_s: Option<f64>) -> Job {
        let applies = |index: usize| {
            self.planned(index)
                .is_none_or(|planned| planned.problem != self.problem || planned.reason().is_none())
        };
        let selections = self
            .active()
            .rev()
            .filter(|(index, choice)| applies(*index) && choice.selection.may_run())
            .map(|(_, choice)| choice.selection.clone());
        Job {
            problem: self.problem,
            selections: distinct(selections),
            settings: Settings { tuning_budget_s, ..self.settings },
        }
    }

    /// Asks for a job of the selected algorithm alone.
    pub fn queue_selected(&mut self, settings: Settings) {
        let selections =
            Vec::from_iter(self.focused().map(|choice| choice.selection.clone()).filter(Selection::may_run));
        self.queue.asked = Some(Job { problem: self.problem, selections, settings });
    }

    /// Queues each problem that still lacks a run. If none does, all are measured again.
    pub fn queue_series(&mut self, problems: Vec<Problem>) {
        let job =
            |problem| Job { problem, selections: self.selections_for(&problem), settings: self.settings };
        let jobs: Vec<Job> =
            distinct(problems).into_iter().map(job).filter(|job| !job.selections.is_empty()).collect();
        let lacking: Vec<Job> = jobs
            .iter()
            .filter(|job| !self.unmeasured((*job).clone()).selections.is_empty())
            .cloned()
            .collect();
        self.queue.series = if lacking.is_empty() { jobs } else { lacking };
    }

    /// Queues the runs that a paper's claims lack.
    pub fn queue_claims(&mut self, paper: &Paper) {
        let settings = Settings { cache: CacheState::Cold, workspace_limit: None, ..self.settings };
        let jobs = self.device().map(|device| Evidence::of(&self.runs, device).jobs(&[paper], settings));
        self.queue.series = jobs.unwrap_or_default();
        if self.queue.series.is_empty() {
            self.note("This device has measured all that it can of these claims.");
        }
    }

    fn unmeasured(&self, mut job: Job) -> Job {
        job.selections.retain(|selection| {
            self.filtered_runs().is_some_and(|filtered| filtered.find(&job.problem, selection).is_none())
        });
        job
    }

    /// What the workers should do, the most urgent first.
    pub fn wanted_jobs(&self) -> Vec<Job> {
        if self.queue.is_paused {
            return Vec::new();
        }
        let is_in_series = self.queue.series.iter().any(|job| job.problem == self.problem);
        let is_live = self.is_live && !is_in_series && self.why_not_runnable().is_none();
        let has_work = |job: &Job| !job.selections.is_empty();
        let live = || is_live.then(|| self.unmeasured(self.job(None))).filter(has_work);
        let own = self.queue.asked.clone().filter(has_work).or_else(live);
        own.into_iter().chain(self.queue.series.iter().cloned()).collect()
    }

    pub fn finish(&mut self, job: &Job, runs: Vec<Run>) {
        let is_done = |other: &Job| job.covers(other);
        self.queue.asked.take_if(|asked| is_done(asked));
        self.queue.series.retain(|other| !is_done(other));
        self.preliminary.retain(|run| run.problem != job.problem);
        runs.into_iter().for_each(|run| self.add(run));
    }
}
