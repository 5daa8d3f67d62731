//! The options that the tuner found fastest, kept in the disk cache for any later caller.

use crate::cache::Cache;
use crate::compute::algorithms::Selection;
use crate::compute::device::Device;
use crate::compute::problem::Problem;

/// All that a search's winner depends on.
pub struct TuningKey<'a> {
    pub device: &'a Device,
    /// It covers every CUDA source, since the winner may launch other kernels than the defaults do.
    pub sources_hash: Option<String>,
    pub problem: &'a Problem,
    /// The algorithm, with the options that the user fixed.
    pub asked: &'a Selection,
    pub is_cache_warm: bool,
    pub workspace_limit: Option<u64>,
}

impl TuningKey<'_> {
    pub fn load(&self, cache: &Cache) -> Option<Selection> {
        let mut winner = self.asked.clone();
        winner.options = cache.load("tuned", &self.text())?;
        Some(winner)
    }

    pub fn store(&self, cache: &Cache, winner: &Selection) {
        cache.store("tuned", &self.text(), &winner.options);
    }

    fn text(&self) -> String {
        let Self { device, sources_hash, problem, asked, is_cache_warm, workspace_limit } = self;
        let sources_hash = asked.source_hash().or(sources_hash.as_deref());
        format!("{device:?} {sources_hash:?} {problem} {asked} {is_cache_warm} {workspace_limit:?}")
    }
}
