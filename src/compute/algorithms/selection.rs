//! An algorithm with its options, written `wt-fused:analysis=off,scales=off` or `kernels/mine.cu:TILE=16`.

use std::hash::{Hash, Hasher};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::user::{Language, Source};
use super::{Algorithm, Registry, Unsupported};
use crate::compute::device::Device;
use crate::compute::plan::{Action, Options, Plan};
use crate::compute::problem::Problem;
use crate::suggest;

/// The name is a string, so that a file from a newer version still shows its rows.
#[derive(Clone, Serialize, Deserialize)]
pub struct Selection {
    pub algorithm: String,
    #[serde(default)]
    pub options: Options,
    /// For a user's file, whose name is the algorithm's. Each version of it is another selection.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<Source>,
}

impl Selection {
    pub fn with_defaults(algorithm: &str) -> Self {
        Self { algorithm: algorithm.to_owned(), options: Options::default(), source: None }
    }

    /// Reads a user's file. Naming it so is what permits it to run.
    pub fn of_file(path: &Path) -> Result<Self, String> {
        let (name, source) = (path.file_name().unwrap_or_default().to_string_lossy(), Source::read(path)?);
        source.algorithm(&name)?;
        Ok(Self { source: Some(source), ..Self::with_defaults(&name) })
    }

    pub fn with_options(&self, options: Options) -> Self {
        Self { options, ..self.clone() }
    }

    /// The algorithm itself, unless it is from another version of the program.
    pub fn definition(&self) -> Option<&Algorithm> {
        match &self.source {
            Some(source) => source.algorithm(&self.algorithm).ok(),
            None => Registry::built_in().find(&self.algorithm),
        }
    }

    /// Where the user named its file.
    pub fn path(&self) -> Option<&Path> {
        self.source.as_ref()?.path.as_deref()
    }

    /// False for code that only came with a session.
    pub fn may_run(&self) -> bool {
        self.source.is_none() || self.path().is_some()
    }

    pub fn source_hash(&self) -> Option<&str> {
        self.source.as_ref().map(|source| source.hash.as_str())
    }

    /// Whether it is the same algorithm and, for a file, the same version, whatever the options.
    pub fn is_same_code(&self, other: &Self) -> bool {
        (&self.algorithm, self.source_hash()) == (&other.algorithm, other.source_hash())
    }

    /// Sets options from a list such as `analysis=off,scales=off`.
    fn set_options(&mut self, settings: &str) -> Result<(), String> {
        let (mut options, specs) =
            (Options::default(), || self.definition().into_iter().flat_map(Algorithm::options));
        for setting in settings.to_lowercase().split(',').filter(|setting| !setting.trim().is_empty()) {
            let (key, value) = setting.split_once('=').unwrap_or((setting, ""));
            let (key, value) = (key.trim(), value.trim());
            let spec = specs().find(|spec| spec.name.eq_ignore_ascii_case(key)).ok_or_else(|| {
                let keys: Vec<&str> = specs().map(|spec| &*spec.name).collect();
                format!("{} has no option '{key}': {}", self.algorithm, suggest::choices(key, &keys))
            })?;
            let values: Vec<&str> = spec.values().collect();
            if !values.contains(&value) {
                return Err(format!("'{key}={value}' is not valid: {}", suggest::choices(value, &values)));
            }
            options.set(spec, value);
        }
        self.options = options;
        Ok(())
    }

    /// The name of the algorithm that this one reformulates.
    pub fn baseline(&self) -> Option<&str> {
        self.definition()?.baseline.as_deref()
    }

    /// The chosen ones or, if there are none, each algorithm that is meant for the problem.
    pub fn or_all_for(chosen: &[Self], problem: &Problem) -> Vec<Self> {
        match chosen {
            [] => Registry::built_in().all_for(problem),
            _ => chosen.to_vec(),
        }
    }

    #[cfg(test)]
    pub fn plan(&self, problem: &Problem, device: &Device) -> Result<Plan, Unsupported> {
        self.plan_within(problem, device, None)
    }

    pub fn plan_within(
        &self,
        problem: &Problem,
        device: &Device,
        workspace_limit: Option<u64>,
    ) -> Result<Plan, Unsupported> {
        let algorithm =
            self.definition().ok_or_else(|| Unsupported("is not in this version of convscope".into()))?;
        let mut plan = algorithm.plan(problem, device, &self.options, workspace_limit)?;
        if let Some(Action::Python(call)) = plan.steps.first_mut().map(|step| &mut step.action) {
            call.folder = self.path().and_then(Path::parent).map(Path::to_owned);
        }
        Ok(plan)
    }
}

impl PartialEq for Selection {
    fn eq(&self, other: &Self) -> bool {
        self.is_same_code(other) && self.options == other.options
    }
}

impl Eq for Selection {}

impl Hash for Selection {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.algorithm, self.source_hash(), &self.options).hash(state);
    }
}

impl std::fmt::Debug for Selection {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}

impl std::fmt::Display for Selection {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.options.0.is_empty() {
            true => f.write_str(&self.algorithm),
            false => write!(f, "{}:{}", self.algorithm, self.options),
        }
    }
}

impl std::str::FromStr for Selection {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // A path may have a colon too, but options never end as a file does.
        let text = text.trim();
        let (name, settings) =
            text.rsplit_once(':').filter(|_| Language::of(text).is_none()).unwrap_or((text, ""));
        let mut selection = match Language::of(name.trim()) {
            Some(_) => Self::of_file(Path::new(name.trim()))?,
            None => Registry::built_in().select(name.trim())?,
        };
        selection.set_options(settings).map(|()| selection)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_option_value_prints_and_parses_back() {
        for algorithm in Registry::built_in().iter() {
            let mut selection = Selection::with_defaults(&algorithm.name);
            assert_eq!(algorithm.name.to_uppercase().parse(), Ok(selection.clone()));
            for spec in algorithm.options() {
                for value in spec.values() {
                    selection.options.set(spec, value);
                    assert_eq!(selection.to_string().parse(), Ok(selection.clone()));
                }
            }
        }
    }

    #[test]
    fn a_value_that_only_a_file_could_give_has_no_plan() {
        let selection: Selection =
            ron::from_str(r#"(algorithm: "direct", options: {"split": "0"})"#).unwrap();
        let plan = selection
            .plan(&"conv 1x8x8x8 out=8 k=3".parse().unwrap(), &crate::compute::device::examples::h100());
        assert_eq!(plan.err(), Some(Unsupported("has no split=0".into())));
    }

    #[test]
    fn errors_name_the_word_at_fault() {
        let error = |text: &str| text.parse::<Selection>().unwrap_err();
        assert!(error("wt-onepas").contains("did you mean 'wt-onepass'?"));
        assert!(error("wt-onepass:speed=11").contains("has no option 'speed'"));
    }
}
