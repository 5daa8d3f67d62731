//! Named lists of problems, and the ways in which they are varied when they are run.

use std::path::Path;

use super::{Pass, Problem, ProblemError};
use crate::suggest;
use crate::tensor::{DType, Layout};

const BUILT_IN: [(&str, &str); 6] = [
    ("wtconv", include_str!("../../assets/suites/wtconv.txt")),
    ("depthwise7", include_str!("../../assets/suites/depthwise7.txt")),
    ("im2win", include_str!("../../assets/suites/im2win.txt")),
    ("vgg-e", include_str!("../../assets/suites/vgg-e.txt")),
    ("transposed", include_str!("../../assets/suites/transposed.txt")),
    ("dilated", include_str!("../../assets/suites/dilated.txt")),
];

#[derive(Clone, Debug, PartialEq)]
pub struct Suite {
    pub name: String,
    pub layers: Vec<Layer>,
}

/// One line of a suite: `[name [*count]:] problem [# comment]`.
#[derive(Clone, Debug, PartialEq)]
pub struct Layer {
    pub name: String,
    /// How often it occurs in its network.
    pub count: usize,
    pub problem: Problem,
}

#[derive(Debug, thiserror::Error)]
pub enum SuiteError {
    #[error("there is no suite or file '{name}': {choices}")]
    Unknown { name: String, choices: String },
    #[error("cannot read '{0}': {1}")]
    Unreadable(String, std::io::Error),
    #[error("{name}, line {line}: {cause}")]
    BadLine { name: String, line: usize, cause: String },
    #[error("'{0}' lists no problem: write one on each line")]
    Empty(String),
}

impl Suite {
    pub fn built_in() -> Vec<Self> {
        BUILT_IN
            .iter()
            .map(|(name, text)| Self::parse(name, text).expect("the built-in suites are valid"))
            .collect()
    }

    /// A built-in suite by its name, or else a file.
    pub fn find(name: &Path) -> Result<Self, SuiteError> {
        let shown = name.display().to_string();
        if let Some(suite) =
            Self::built_in().into_iter().find(|suite| suite.name.eq_ignore_ascii_case(&shown))
        {
            return Ok(suite);
        }
        match std::fs::read(name) {
            Ok(bytes) => Self::parse(&shown, &crate::text::decode(&bytes)),
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Err(SuiteError::Unknown {
                choices: suggest::choices(&shown, &BUILT_IN.map(|(name, _)| name)),
                name: shown,
            }),
            Err(error) => Err(SuiteError::Unreadable(shown, error)),
        }
    }

    fn parse(name: &str, text: &str) -> Result<Self, SuiteError> {
        let text = text.replace("\r\n", "\n");
        let lines =
            text.split(['\n', '\r']).map(|line| line.split('#').next().unwrap_or(line).trim()).zip(1..);
        let layers = lines.filter(|(text, _)| !text.is_empty()).map(|(text, line)| {
            Layer::parse(text).map_err(|cause| SuiteError::BadLine { name: name.to_owned(), line, cause })
        });
        let layers = layers.collect::<Result<Vec<_>, _>>()?;
        if layers.is_empty() {
            return Err(SuiteError::Empty(name.to_owned()));
        }
        Ok(Self { name: name.to_owned(), layers })
    }
}

impl Layer {
    fn parse(line: &str) -> Result<Self, String> {
        let (label, problem) = line.rsplit_once(':').unwrap_or(("", line));
        let (name, count) = label.rsplit_once('*').unwrap_or((label, "1"));
        let whole = count.trim().parse().ok().filter(|&count| count > 0);
        Ok(Self {
            name: name.trim().to_owned(),
            count: whole
                .ok_or_else(|| format!("the count '{}' must be a whole number from 1", count.trim()))?,
            problem: problem.parse().map_err(|error: ProblemError| error.to_string())?,
        })
    }
}

/// An empty list leaves that field of a problem as it is.
#[derive(Clone, Debug, Default)]
pub struct Variation {
    pub batches: Vec<usize>,
    pub dtypes: Vec<DType>,
    pub layouts: Vec<Layout>,
    pub passes: Vec<Pass>,
}

impl Variation {
    /// Every combination.
    pub fn of(&self, problem: Problem) -> Result<Vec<Problem>, ProblemError> {
        fn vary<T: Copy>(
            problems: Vec<Problem>,
            values: &[T],
            field: fn(&mut Problem) -> &mut T,
        ) -> Vec<Problem> {
            let with = |mut problem: Problem, value: &T| {
                *field(&mut problem) = *value;
                problem
            };
            let varied =
                problems.iter().flat_map(|&problem| values.iter().map(move |value| with(problem, value)));
            if values.is_empty() { problems.clone() } else { varied.collect() }
        }
        let problems = vary(vec![problem], &self.batches, |problem| &mut problem.input.n);
        let problems = vary(problems, &self.dtypes, |problem| &mut problem.dtype);
        let problems = vary(problems, &self.layouts, |problem| &mut problem.layout);
        let problems = vary(problems, &self.passes, |problem| &mut problem.pass);
        problems.iter().try_for_each(Problem::validate)?;
        Ok(problems)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_may_have_a_name_a_count_and_a_comment() {
        let suite =
            Suite::parse("mine", "# layers\r\n\r\nstem *3: wtconv 1x2x8x8 # first\rwtconv 1x4x8x8").unwrap();
        let layers: Vec<_> = suite
            .layers
            .iter()
            .map(|layer| (layer.name.as_str(), layer.count, layer.problem.input.c))
            .collect();
        assert_eq!(layers, [("stem", 3, 2), ("", 1, 4)]);
        assert_eq!(Suite::find(Path::new("wtconv")).unwrap().layers.len(), 9);
    }

    #[test]
    fn errors_name_the_line() {
        let error = |text| Suite::parse("mine", text).unwrap_err().to_string();
        assert!(error("\r\nwtconv 1x2x8").starts_with("mine, line 2: '1x2x8' is not a shape"));
        assert!(error("a *0: wtconv 1x2x8x8").contains("the count '0'"));
        assert!(error("# nothing").contains("lists no problem"));
    }

    #[test]
    fn variations_multiply_and_are_checked() {
        let problem = "wtconv 9x2x8x8 layout=nhwc".parse().unwrap();
        let variation =
            Variation { batches: vec![1, 2], dtypes: vec![DType::F32, DType::F16], ..Default::default() };
        let varied = variation.of(problem).unwrap();
        assert_eq!(
            (varied.len(), varied[3].to_string().as_str()),
            (4, "wtconv 2x2x8x8 dtype=f16 layout=nhwc")
        );
        assert!(Variation { batches: vec![0], ..Default::default() }.of(problem).is_err());
    }
}
