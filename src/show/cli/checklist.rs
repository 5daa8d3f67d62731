//! Which of a command's runs are done, and which saved runs they replace.

use std::collections::{BTreeMap, HashMap};

use crate::compute::algorithms::Selection;
use crate::compute::device::Device;
use crate::compute::problem::Problem;
use crate::measure::harness::Provenance;
use crate::measure::profile::{Job, Measurement, Run, Settings};
use crate::measure::worker::{Machine, SavedPlan};

/// What becomes of the runs that the file already has.
#[derive(Clone, Copy, PartialEq)]
pub enum Existing {
    /// Each is measured again, and stays until it has been.
    Replace,
    /// They stay, and those that are up to date count as done.
    Resume,
    /// Those that are not measured again are dropped.
    Overwrite,
}

pub struct Checklist {
    existing: Existing,
    /// The file's runs in their order. One becomes `None` when it is replaced, or counts as a result.
    saved: Vec<Option<Run>>,
    /// The numbers of each problem's saved runs.
    saved_numbers: HashMap<Problem, Vec<usize>>,
    /// Each job, with a place for the result of each of its selections.
    jobs: Vec<(Job, Vec<Option<Entry>>)>,
    job_numbers: HashMap<Problem, Vec<usize>>,
    /// Whether any algorithm's kernels have been executed.
    pub has_executed: bool,
}

#[derive(Clone)]
struct Entry {
    run: Run,
    /// A run that was never executed is printed, but does not take an earlier one's place in the file.
    is_saved: bool,
}

impl Checklist {
    pub fn new(saved: Vec<Run>, existing: Existing) -> Self {
        Self {
            existing,
            saved_numbers: numbers(saved.iter().map(|run| run.problem)),
            saved: saved.into_iter().map(Some).collect(),
            jobs: Vec::new(),
            job_numbers: HashMap::new(),
            has_executed: false,
        }
    }

    /// What each worker is asked about, so that [`Self::resume_on`] knows which saved runs are up to date.
    /// Only the runs that these jobs ask for are planned, if the jobs are known.
    pub fn saved_plans(&self, jobs: Option<&[Job]>) -> BTreeMap<usize, SavedPlan> {
        let is_asked = jobs.map(|jobs| is_asked_by(jobs, None));
        let is_needed =
            |run: &&Run| self.existing == Existing::Resume && is_asked.as_ref().is_none_or(|is| is(run));
        let plan = |run: &Run| SavedPlan {
            problem: run.problem,
            selection: run.selection.clone(),
            workspace_limit: run.workspace_limit,
        };
        let numbered = self.saved.iter().enumerate();
        numbered.filter_map(|(number, run)| Some((number, plan(run.as_ref().filter(is_needed)?)))).collect()
    }

    /// The saved runs that these jobs do not ask for, or that are of another device than the given one.
    pub fn not_measured_again(&self, jobs: &[Job], device: Option<&Device>) -> Vec<&Run> {
        let is_asked = is_asked_by(jobs, device);
        self.saved.iter().flatten().filter(|run| !is_asked(run)).collect()
    }

    pub fn begin(&mut self, jobs: Vec<Job>, device: &Device) {
        if self.existing == Existing::Overwrite {
            let is_asked = is_asked_by(&jobs, Some(device));
            self.saved.iter_mut().for_each(|saved| drop(saved.take_if(|run| !is_asked(run))));
        }
        self.job_numbers = numbers(jobs.iter().map(|job| job.problem));
        let with_places = |job: Job| {
            let places = vec![None; job.selections.len()];
            (job, places)
        };
        self.jobs = jobs.into_iter().map(with_places).collect();
    }

    /// Counts as done each saved run that was measured on this machine's device with its current kernels.
    /// Returns the number of those, and the number that were measured with other kernels.
    pub fn resume_on(&mut self, machine: &Machine) -> (usize, usize) {
        let (mut done, mut outdated) = (0, 0);
        for (job, places) in self.jobs.iter_mut().filter(|_| self.existing == Existing::Resume) {
            for (selection, place) in job.selections.iter().zip(places).filter(|(_, place)| place.is_none()) {
                let latest =
                    self.saved_numbers.get(&job.problem).into_iter().flatten().rev().find_map(|&number| {
                        let run = self.saved[number].as_ref()?;
                        (run.device == machine.device && answers(run, selection, &job.settings))
                            .then_some((number, run))
                    });
                // A run that failed or did not apply is tried again.
                let Some((number, run @ Run { measurement: Some(measurement), .. })) = latest else {
                    continue;
                };
                if lacks_what_is_asked(run, measurement, &job.settings) {
                    continue;
                }
                match (&measurement.provenance, machine.provenances.get(&number)) {
                    (Some(then), Some(now)) if has_same_kernels(then, now) => {
                        *place = self.saved[number].take().map(|run| Entry { run, is_saved: true });
                        done += 1;
                    }
                    _ => outdated += 1,
                }
            }
        }
        (done, outdated)
    }

    /// Each job with only the selections that have no result yet.
    pub fn jobs_left(&self) -> Vec<Job> {
        let left = self.jobs.iter().map(|(job, places)| {
            let selections = job.selections.iter().zip(places).filter(|(_, place)| place.is_none());
            Job { selections: selections.map(|(selection, _)| selection.clone()).collect(), ..*job }
        });
        left.filter(|job| !job.selections.is_empty()).collect()
    }

    /// Enters a run for each of the job's selections. `faulted` are the numbers of those that crashed.
    pub fn add(&mut self, job: &Job, runs: Vec<Run>, faulted: &[usize]) {
        for (number, (selection, run)) in job.selections.iter().zip(runs).enumerate() {
            // A running job may cover a selection that has meanwhile been found among the saved runs.
            let Some((job_number, position)) = self.free_place(&job.problem, selection) else { continue };
            let was_executed = run.measurement.is_some() || faulted.contains(&number);
            let mut is_saved = true;
            for &old in self.saved_numbers.get(&job.problem).into_iter().flatten() {
                let Some(saved) = &self.saved[old] else { continue };
                let is_same_device = saved.device == run.device || self.existing == Existing::Overwrite;
                if !is_same_device || !answers(saved, selection, &job.settings) {
                    continue;
                }
                if was_executed || (saved.measurement.is_none() && !run.has_failed()) {
                    self.saved[old] = None;
                } else {
                    is_saved = false;
                }
            }
            self.has_executed |= was_executed;
            self.jobs[job_number].1[position] = Some(Entry { run, is_saved });
        }
    }

    /// Workers finish in any order, but results are listed in the order in which they were asked for.
    fn free_place(&self, problem: &Problem, selection: &Selection) -> Option<(usize, usize)> {
        self.job_numbers.get(problem)?.iter().find_map(|&number| {
            let (job, places) = &self.jobs[number];
            let is_free =
                |(asked, place): (&Selection, &Option<Entry>)| asked == selection && place.is_none();
            Some((number, job.selections.iter().zip(places).position(is_free)?))
        })
    }

    /// The runs that the command asked for and now has, resumed ones included.
    pub fn results(&self) -> impl Iterator<Item = &Run> {
        self.entries().map(|entry| &entry.run)
    }

    /// The results, after the saved runs that `--resume` keeps beside them.
    pub fn to_print(&self) -> impl Iterator<Item = &Run> {
        let is_shown = self.existing == Existing::Resume && !self.jobs.is_empty();
        self.saved.iter().flatten().filter(move |_| is_shown).chain(self.results())
    }

    pub fn to_save(&self) -> impl Iterator<Item = &Run> {
        let results = self.entries().filter(|entry| entry.is_saved).map(|entry| &entry.run);
        self.saved.iter().flatten().chain(results)
    }

    /// How many results stay out of the file, in favour of earlier runs.
    pub fn unsaved_count(&self) -> usize {
        self.entries().filter(|entry| !entry.is_saved).count()
    }

    fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.jobs.iter().flat_map(|(_, places)| places).flatten()
    }
}

/// Whether a run is what this selection and these settings ask for, whatever the tuner chose.
fn answers(run: &Run, selection: &Selection, settings: &Settings) -> bool {
    run.answers(selection)
        && (run.cache, run.seed, run.workspace_limit)
            == (settings.cache, settings.seed, settings.workspace_limit)
}

fn is_asked_by<'a>(jobs: &'a [Job], device: Option<&'a Device>) -> impl Fn(&Run) -> bool + 'a {
    let numbers = numbers(jobs.iter().map(|job| job.problem));
    move |run| {
        let mut jobs = numbers.get(&run.problem).into_iter().flatten().map(|&number| &jobs[number]);
        device.is_none_or(|device| *device == run.device)
            && jobs.any(|job| job.selections.iter().any(|selection| answers(run, selection, &job.settings)))
    }
}

/// Another version of the program may plan the same CUDA sources differently. Without such sources, the kernels are
/// part of the program or of a library.
fn has_same_kernels(then: &Provenance, now: &Provenance) -> bool {
    let has_same_software = match now.kernels_hash {
        Some(_) => then.software.first() == now.software.first(),
        None => then.software == now.software,
    };
    then.kernels_hash == now.kernels_hash && has_same_software
}

/// Whether the settings ask for a diagnosis or a search that a run may not have had.
fn lacks_what_is_asked(run: &Run, measurement: &Measurement, settings: &Settings) -> bool {
    let lacks_diagnosis = measurement.diagnosis.as_ref().is_none_or(|it| it.refusal.is_some());
    let lacks_tuning =
        run.tuned.is_empty() && run.selection.definition().is_some_and(|it| !it.tuning.is_empty());
    (settings.diagnoses && lacks_diagnosis) || (settings.tuning_budget_s.is_some() && lacks_tuning)
}

/// Where each problem occurs in a list.
fn numbers(problems: impl Iterator<Item = Problem>) -> HashMap<Problem, Vec<usize>> {
    let mut numbers = HashMap::<_, Vec<_>>::new();
    problems.enumerate().for_each(|(number, problem)| numbers.entry(problem).or_default().push(number));
    numbers
}

#[cfg(test)]
mod tests {
    use super::{Provenance, has_same_kernels};

    #[test]
    fn the_same_sources_are_other_kernels_in_another_version_but_not_under_another_driver() {
        let of = |software: [&str; 2]| Provenance {
            software: software.map(String::from).to_vec(),
            kernels_hash: Some("0123".into()),
        };
        let then = of(["convscope 1", "driver 1"]);
        assert!(has_same_kernels(&then, &of(["convscope 1", "driver 2"])));
        assert!(!has_same_kernels(&then, &of(["convscope 2", "driver 1"])));
    }
}
