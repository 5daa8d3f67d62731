//! What a user's CUDA file says of itself, in lines that begin with `#pragma convscope`.

use regex_lite::Regex;

use crate::compute::plan::signature::{self, Signature};
use crate::compute::problem::{self, Operator, Problem};
use crate::suggest;

const KINDS: [&str; 5] = ["takes", "requires", "tune", "workspace", "launch"];
/// What a file takes unless it says otherwise.
const USUAL: [(&str, &[&str]); 3] =
    [("dtype", &["f32", "tf32"]), ("layout", &["nchw"]), ("pass", &["forward"])];
const MOST_PRAGMAS: usize = 256;

/// A pragma, with its line.
pub type Placed<T> = (usize, T);

#[derive(Default)]
pub struct Pragmas {
    pub operators: Vec<&'static str>,
    /// The values that it takes, by the problem's keys.
    takes: Vec<(&'static str, Vec<&'static str>)>,
    pub requirements: Vec<Placed<String>>,
    /// Each constant's values, the default first.
    pub tuning: Vec<(String, Vec<i64>)>,
    /// The file's own `constexpr` and `#define` constants, with their expressions.
    pub definitions: Vec<(String, String)>,
    /// Each with its size in bytes.
    pub workspaces: Vec<Placed<(String, String)>>,
    pub launches: Vec<Placed<LaunchPragma>>,
}

/// `launch entry<<<grid, block, shared>>>(arguments)`.
pub struct LaunchPragma {
    pub entry: String,
    pub configuration: [String; 3],
    /// Each argument, with the parameter that it is passed to.
    pub arguments: Vec<(String, String)>,
}

impl Pragmas {
    /// An error begins with the file's name and the line.
    pub fn parse(name: &str, text: &str) -> Result<Self, String> {
        let (code, mut pragmas) = (signature::without_comments(text), Self::default());
        let pragma = pattern(r"(?m)^[ \t]*#[ \t]*pragma[ \t]+convscope\b[ \t]*(\w*)((?:\\[ \t]*\n|.)*)");
        for (count, found) in pragma.captures_iter(&code).enumerate() {
            let line = 1 + code[..found.get(0).map_or(0, |it| it.start())].matches('\n').count();
            if count == MOST_PRAGMAS {
                return Err(format!("{name}:{line}: a file may have at most {MOST_PRAGMAS} pragmas"));
            }
            let rest = Vec::from_iter(found[2].split(['\\', '\n']).map(str::trim)).join(" ");
            pragmas
                .add(&found[1], rest.trim(), line, text)
                .map_err(|cause| format!("{name}:{line}: {cause}"))?;
        }
        let definition = r"(?m)^(?:static\s+)?(?:constexpr|const)\s[\w\s]*?(\w+)\s*=([^;]*);|^#define[ \t]+(\w+)[ \t]+(.+)";
        for found in pattern(definition).captures_iter(&code) {
            let parts =
                Vec::from_iter(found.iter().skip(1).flatten().map(|part| part.as_str().trim().to_owned()));
            pragmas.definitions.extend(<[String; 2]>::try_from(parts).map(Into::into));
        }
        let missing = match (&pragmas.operators[..], &pragmas.launches[..]) {
            ([], _) => "takes conv",
            (_, []) => "launch kernel<<<grid, block>>>(input, weight, output)",
            _ => return Ok(pragmas),
        };
        Err(format!(
            "{name} needs a line such as `#pragma convscope {missing}`: `convscope new` writes an example"
        ))
    }

    fn add(&mut self, kind: &str, rest: &str, line: usize, text: &str) -> Result<(), String> {
        let assignment = || {
            let found = pattern(r"^([A-Za-z_]\w*)\s*=\s*(.+)$").captures(rest);
            found
                .map(|it| (it[1].to_owned(), it[2].to_owned()))
                .ok_or(format!("write it as `{kind} NAME = ...`"))
        };
        match kind {
            "takes" => {
                let words = pattern(r"\s*([=,])\s*").replace_all(rest, "$1").to_lowercase();
                words.split_whitespace().try_for_each(|word| self.take(word))?;
            }
            "requires" => self.requirements.push((line, rest.to_owned())),
            "tune" => {
                let (name, list) = assignment()?;
                let values = list.split([',', ' ']).filter(|value| !value.is_empty());
                let number =
                    |value: &str| value.parse().map_err(|_| format!("'{value}' is not a whole number"));
                let values: Vec<i64> = values.map(number).collect::<Result<_, _>>()?;
                if values.is_empty() || self.tuning.iter().any(|(other, _)| other.eq_ignore_ascii_case(&name))
                {
                    return Err(format!("{name} must be listed once, with at least one value"));
                }
                self.tuning.push((name, values));
            }
            "workspace" => self.workspaces.push((line, assignment()?)),
            "launch" => self.launches.push((line, LaunchPragma::parse(rest, text)?)),
            other => {
                return Err(format!(
                    "'{other}' is no pragma of convscope: {}",
                    suggest::choices(other, &KINDS)
                ));
            }
        }
        Ok(())
    }

    fn take(&mut self, word: &str) -> Result<(), String> {
        let Some((key, values)) = word.split_once('=') else {
            return word.split(',').try_for_each(|word| {
                let known = Operator::NAMES.into_iter().find(|operator| *operator == word);
                let unknown =
                    || format!("unknown operator '{word}': {}", suggest::choices(word, &Operator::NAMES));
                known.map(|operator| self.operators.push(operator)).ok_or_else(unknown)
            });
        };
        type Read = fn(&str) -> Result<&'static str, problem::ProblemError>;
        let readers: [(&str, Read); 5] = [
            ("dtype", |word| Ok(problem::parse_dtype(word)?.name())),
            ("layout", |word| Ok(problem::parse_layout(word)?.name())),
            ("pass", |word| Ok(problem::parse_pass(word)?.name())),
            ("wavelet", |word| Ok(problem::parse_wavelet(word)?.name())),
            ("mode", |word| Ok(problem::parse_mode(word)?.name())),
        ];
        let (key, read) = readers.into_iter().find(|(known, _)| *known == key).ok_or_else(|| {
            format!("`takes` knows dtype, layout, pass, wavelet and mode, and not '{key}': use `requires` for sizes")
        })?;
        let values = values.split(',').map(read).collect::<Result<_, _>>();
        self.takes.push((key, values.map_err(|error| error.to_string())?));
        Ok(())
    }

    /// Why the file does not take this problem's type, layout, pass or wavelet, if it does not.
    pub fn objection(&self, problem: &Problem) -> Option<String> {
        let (wavelet, mode) = match problem.operator {
            Operator::WtConv(layer) => (Some(layer.wavelet.name()), None),
            Operator::Dwt(dwt) => (Some(dwt.wavelet.name()), Some(dwt.mode.name())),
            _ => (None, None),
        };
        let usual = [problem.dtype.name(), problem.layout.name(), problem.pass.name()];
        let own = USUAL.into_iter().zip(usual).map(|((key, usual), value)| (key, Some(usual), value));
        let others =
            [("wavelet", wavelet), ("mode", mode)].into_iter().filter_map(|(key, it)| Some((key, None, it?)));
        own.chain(others).find_map(|(key, usual, value)| {
            let stated = self.takes.iter().rfind(|(other, _)| *other == key).map(|(_, values)| &values[..]);
            let taken = stated.or(usual).filter(|taken| !taken.contains(&value))?;
            Some(format!("takes {key}={}, not {value}", taken.join(",")))
        })
    }
}

impl LaunchPragma {
    fn parse(rest: &str, text: &str) -> Result<Self, String> {
        let form = "write it as `launch kernel<<<grid, block, shared bytes>>>(arguments)`";
        let found = pattern(r"^(\w+)\s*<<<(.*)>>>\s*\((.*)\)\s*;?$").captures(rest).ok_or(form)?;
        let configuration = match signature::split_list(&found[2])[..] {
            [grid, block] => [grid, block, "0"],
            [grid, block, shared] => [grid, block, shared],
            _ => return Err(form.into()),
        };
        let (entry, arguments) = (found[1].to_owned(), signature::split_list(&found[3]));
        let Signature { parameters, .. } = Signature::find(text, &entry)
            .ok_or(format!("the file defines no `__global__ void {entry}(...)`"))?;
        if parameters.len() != arguments.len() {
            return Err(format!(
                "{entry} has {} parameters, and is given {}",
                parameters.len(),
                arguments.len()
            ));
        }
        let arguments = arguments.into_iter().map(str::to_owned).zip(parameters).collect();
        Ok(Self { entry, configuration: configuration.map(str::to_owned), arguments })
    }
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}
