//! A model's layers, measured one by one and saved as a session.

use std::path::Path;

use super::{Device, Error, Problem, Run};
use crate::compute::algorithms::Selection;
use crate::compute::problem::{Layer, Suite};
use crate::measure::harness;
use crate::measure::profile::{self, Job, Profiler, Settings};
use crate::measure::session::{self, Contents, FileError, Session, SessionFile, distinct};

/// Measures a model's layers, for the window's view of the whole model.
pub struct Profile {
    device: Device,
    profiler: Profiler,
    suite: Suite,
    runs: Vec<profile::Run>,
}

impl Profile {
    /// `name` is the model's.
    pub fn new(device: &Device, name: &str) -> Result<Self, Error> {
        let profiler = Profiler::new(harness::on(device.context.clone())?, device.cache.clone());
        let suite = Suite { name: name.to_owned(), layers: Vec::new(), skipped: Vec::new() };
        Ok(Self { device: device.clone(), profiler, suite, runs: Vec::new() })
    }

    /// Counts one call of a layer, and returns the verified runs of its problem: those of the
    /// [recommended](Device::recommended) algorithms, and cuDNN's. A problem is measured only once.
    pub fn add(&mut self, layer: &str, problem: &Problem) -> Result<Vec<Run>, Error> {
        if self.runs.iter().all(|run| run.problem != problem.0) {
            let ours = self.device.recommended(problem).into_iter().map(|algorithm| algorithm.0);
            let peer = Selection::with_defaults("cudnn");
            let applies = peer.plan_within(&problem.0, self.profiler.device(), None).is_ok();
            let settings = Settings { workspace_limit: self.device.workspace_limit, ..Settings::default() };
            let job = Job {
                problem: problem.0,
                selections: ours.chain(applies.then_some(peer)).collect(),
                settings,
            };
            self.runs.extend(super::measure(&mut self.profiler, &job)?);
        }
        match self.suite.layers.iter_mut().find(|it| (it.name.as_str(), it.problem) == (layer, problem.0)) {
            Some(known) => known.count += 1,
            None => self.suite.layers.push(Layer { name: layer.to_owned(), count: 1, problem: problem.0 }),
        }
        Ok(self
            .runs
            .iter()
            .filter(|run| run.problem == problem.0)
            .filter_map(|run| Run::of(run).ok())
            .collect())
    }

    /// Lists a layer that no problem can state.
    pub fn skip(&mut self, layer: &str, reason: &str) {
        self.suite.skipped.push(format!("'{layer}': {reason}"));
    }

    /// Finds out, before any measuring, whether [`Self::save`] would refuse this path.
    pub fn check_path(path: &Path) -> Result<(), Error> {
        session::check_writable(path).map_err(invalid)?;
        let obstacle = Contents::of(path).map_err(invalid)?.obstacle();
        obstacle.map_or(Ok(()), |obstacle| Err(invalid(FileError::writing(path, obstacle))))
    }

    /// Adds the model and its runs to the session at this path, which keeps all else that it holds. Any other kind of
    /// file is refused.
    pub fn save(&self, path: &Path) -> Result<(), Error> {
        let selections = distinct(self.runs.iter().map(profile::Run::asked));
        let mut session =
            Session::new(self.runs.first().map(|run| run.problem), selections, self.runs.clone());
        session.view_state.compare.show_suite(self.suite.clone());
        // The file's earlier runs of the same things count as known, and so give way to these.
        let mut renewed = Contents::of(path).map_err(invalid)?.session().unwrap_or_default().runs;
        renewed.retain(|old| {
            self.runs.iter().any(|new| new.conditions() == old.conditions() && new.answers(&old.asked()))
        });
        SessionFile::new(path.to_owned(), &Session::new(None, Vec::new(), renewed))
            .save(&session)
            .map(drop)
            .map_err(invalid)
    }
}

fn invalid(error: FileError) -> Error {
    Error::Invalid(error.to_string())
}
