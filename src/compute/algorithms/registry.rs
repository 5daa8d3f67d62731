//! The algorithms that can be chosen by name. A user's file is chosen by its path, and needs no entry.

use std::sync::LazyLock;

use super::{
    Algorithm, Selection, cudnn, direct, dwt, im2col, im2win, split_knit, user, winograd, wt_fused,
    wt_onepass, wt_reference, zero_insert,
};
use crate::compute::problem::Problem;
use crate::suggest;

pub struct Registry(Vec<Algorithm>);

impl Registry {
    /// Those that come with the program, in the order in which they are listed everywhere.
    pub fn built_in() -> &'static Self {
        static BUILT_IN: LazyLock<Registry> = LazyLock::new(|| {
            let [f2, f4, f6, f3] = winograd::algorithms();
            Registry(vec![
                wt_reference::algorithm(),
                wt_fused::algorithm(),
                wt_onepass::algorithm(),
                direct::algorithm(),
                im2col::algorithm(),
                im2win::algorithm(),
                f2,
                f4,
                f6,
                f3,
                zero_insert::algorithm(),
                split_knit::algorithm(),
                cudnn::algorithm(),
                dwt::algorithm(),
                user::python::torch(),
            ])
        });
        &BUILT_IN
    }

    pub fn iter(&self) -> impl Iterator<Item = &Algorithm> {
        self.0.iter()
    }

    /// Letter case does not matter.
    pub fn position(&self, name: &str) -> Option<usize> {
        self.iter().position(|algorithm| algorithm.name.eq_ignore_ascii_case(name))
    }

    pub fn find(&self, name: &str) -> Option<&Algorithm> {
        Some(&self.0[self.position(name)?])
    }

    /// Each algorithm that computes this problem's operator and need not be asked for, with its default options.
    pub fn all_for(&self, problem: &Problem) -> Vec<Selection> {
        let usual =
            self.iter().filter(|algorithm| algorithm.is_meant_for(problem) && !algorithm.is_on_request);
        usual.map(|algorithm| Selection::with_defaults(&algorithm.name)).collect()
    }

    pub fn select(&self, name: &str) -> Result<Selection, String> {
        let name = name.to_lowercase();
        let algorithm = self.find(&name).ok_or_else(|| {
            let names: Vec<&str> = self.iter().map(|algorithm| algorithm.name.as_str()).collect();
            format!("unknown algorithm '{name}': {}", suggest::choices(&name, &names))
        })?;
        Ok(Selection::with_defaults(&algorithm.name))
    }
}
