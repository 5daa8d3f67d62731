//! Reading a problem's one line of text.

pub mod pasted;

use std::collections::BTreeMap;
use std::str::FromStr;

use super::{Conv, Dwt, Family, Layer, Mode, Operator, Pass, Problem, ProblemError, Wavelet, WtConv};
use crate::compute::tensor::{DType, Layout, Pair, Shape};
use crate::suggest;

const EXAMPLE: &str = "wtconv 64x96x56x56 k=5 levels=5";
const COMMON_KEYS: [&str; 3] = ["dtype", "layout", "pass"];

impl FromStr for Problem {
    type Err = ProblemError;

    fn from_str(text: &str) -> Result<Self, ProblemError> {
        Ok(layer(&clean(text))?.problem)
    }
}

/// The problem in a [`clean`] text, with the name and the count that a printed model gives it.
pub fn layer(text: &str) -> Result<Layer, ProblemError> {
    Ok(match pasted::translate(text).transpose().map_err(ProblemError)? {
        Some(draft) => Layer { problem: typed(&draft.text())?, name: draft.name, count: draft.count },
        None => Layer { name: String::new(), count: 1, problem: typed(text)? },
    })
}

/// Undoes what editors, web pages and `cat` do to text. Lines keep their numbers, and end in `\n`.
pub fn clean(text: &str) -> String {
    let plain = |letter| match letter {
        '\u{feff}' | '\u{200b}' | '\u{1a}' | '`' => None,
        '‘' | '’' => Some('\''),
        '“' | '”' => Some('"'),
        '–' | '−' => Some('-'),
        _ => Some(letter),
    };
    let lines = text.lines().flat_map(|line| line.split('\r'));
    let is_fence = |line: &str| {
        let language = line.trim_start_matches('\u{feff}').trim().strip_prefix("```");
        language.is_some_and(|language| language.chars().all(char::is_alphanumeric))
    };
    let lines = lines.map(|line| if is_fence(line) { "" } else { line });
    lines.flat_map(|line| line.chars().filter_map(plain).chain(['\n'])).collect()
}

/// Whether the text begins as a typed problem does.
pub fn has_operator(text: &str) -> bool {
    tidy(text).split_whitespace().next().is_some_and(|word| Operator::NAMES.contains(&word))
}

fn typed(text: &str) -> Result<Problem, ProblemError> {
    let problem = unvalidated(text)?;
    problem.validate().map(|()| problem)
}

/// A typed problem, whose sizes may still be zero, too large or at odds with each other.
pub fn unvalidated(text: &str) -> Result<Problem, ProblemError> {
    let tidied = tidy(text);
    let mut words = tidied.split_whitespace();
    let Some(operator) = words.next().or(text.split_whitespace().next()) else {
        return Err(ProblemError(format!("the problem is empty; write one such as '{EXAMPLE}'")));
    };
    let operator = choose("operator", operator, Operator::NAMES, |name| name).map_err(|error| {
        ProblemError(format!(
            "{error}. The forms that are read are a problem such as '{EXAMPLE}', a PyTorch layer with its \
             input's shape such as 'nn.Conv2d(3, 64, 7) 1x3x224x224', and an MIOpenDriver command"
        ))
    })?;
    let input = parse_shape(words.next())?;
    let fields = Fields::new(operator, words)?;
    Ok(Problem {
        operator: fields.operator()?,
        input,
        dtype: fields.get("dtype", parse_dtype)?.unwrap_or_default(),
        layout: fields.get("layout", parse_layout)?.unwrap_or_default(),
        pass: fields.get("pass", parse_pass)?.unwrap_or_default(),
    })
}

/// The key and value that a bare word stands for: `dtype` and `f16` for `fp16`.
fn setting_for(word: &str) -> Option<(&'static str, &'static str)> {
    let dtype = parse_dtype(word).map(|dtype| ("dtype", dtype.name()));
    let layout = parse_layout(word).map(|layout| ("layout", layout.name()));
    dtype.or(layout).or(parse_pass(word).map(|pass| ("pass", pass.name()))).ok()
}

pub fn parse_dtype(word: &str) -> Result<DType, ProblemError> {
    match word.trim().to_lowercase().as_str() {
        "fp32" | "float32" | "float" => Ok(DType::F32),
        "fp16" | "float16" | "half" => Ok(DType::F16),
        "bfloat16" => Ok(DType::Bf16),
        word => choose("dtype", word, DType::ALL, DType::name),
    }
}

pub fn parse_layout(word: &str) -> Result<Layout, ProblemError> {
    match word.trim().to_lowercase().as_str() {
        "channels_last" => Ok(Layout::Nhwc),
        "contiguous_format" => Ok(Layout::Nchw),
        word => choose("layout", word, Layout::ALL, Layout::name),
    }
}

pub fn parse_pass(word: &str) -> Result<Pass, ProblemError> {
    choose("pass", word, Pass::ALL, Pass::name)
}

pub fn parse_mode(word: &str) -> Result<Mode, ProblemError> {
    choose("mode", word, Mode::ALL, Mode::name)
}

/// It guesses at no near miss: a name that differs by one digit is another transform.
pub fn parse_wavelet(word: &str) -> Result<Wavelet, ProblemError> {
    let word = word.trim().to_lowercase();
    Wavelet::named(&word).ok_or_else(|| {
        let families = Family::of(&word).map_or(Family::ALL.to_vec(), |family| vec![family]);
        let names = Vec::from_iter(families.into_iter().map(Family::names_in_words)).join(", ");
        ProblemError(format!("unknown wavelet '{word:.80}': choose from {names}"))
    })
}

fn choose<T: Copy, const N: usize>(
    what: &str,
    word: &str,
    all: [T; N],
    name: impl Fn(T) -> &'static str,
) -> Result<T, ProblemError> {
    let word = word.trim().to_lowercase();
    all.into_iter().find(|&value| name(value) == word).ok_or_else(|| {
        ProblemError(format!("unknown {what} '{word:.80}': {}", suggest::choices(&word, &all.map(&name))))
    })
}

/// Lowers the case, drops brackets and the commas between settings, and closes the spaces around `=` and
/// inside lists of numbers.
fn tidy(text: &str) -> String {
    let text = text.to_lowercase().replace('×', "x").replace("torch.size", "");
    let (mut spaced, mut ends_in_a_digit) = (String::new(), false);
    for part in text.replace(['(', ')', '[', ']', ';', '\\'], " ").split(',') {
        let is_digit = |letter: char| letter.is_ascii_digit();
        let is_in_a_list = ends_in_a_digit && part.trim_start().starts_with(is_digit);
        ends_in_a_digit = part.trim_end().ends_with(is_digit);
        spaced.extend([if is_in_a_list { "," } else { " " }, part]);
    }
    let mut tidied = String::new();
    for word in spaced.split_whitespace() {
        let continues_a_list = tidied.ends_with(['x', ',']) && word.starts_with(|c: char| c.is_ascii_digit());
        let follows_a_number = tidied.ends_with(|c: char| c.is_ascii_digit()) && word.starts_with(['x', ',']);
        let is_a_value = tidied.ends_with('=') && !word.contains('=');
        if !(continues_a_list || follows_a_number || is_a_value || word.starts_with('=')) {
            tidied.push(' ');
        }
        tidied.push_str(word);
    }
    tidied
}

fn numbers(list: &str) -> Option<Vec<usize>> {
    let number = |digits: &str| match digits.parse::<usize>() {
        // Validation then names the limit.
        Err(error) if *error.kind() == std::num::IntErrorKind::PosOverflow => Some(usize::MAX),
        parsed => parsed.ok(),
    };
    list.split(['x', ',']).map(number).collect()
}

fn parse_shape(word: Option<&str>) -> Result<Shape, ProblemError> {
    let fault = match (word, word.and_then(numbers).as_deref()) {
        (_, Some(&[n, c, h, w])) => return Ok(Shape::new(n, c, h, w)),
        (Some(word), _) => format!("'{word}' is not a shape"),
        (None, _) => "the shape is missing".to_owned(),
    };
    Err(ProblemError(format!("{fault}: write the input's four sizes as NxCxHxW, such as 64x96x56x56")))
}

/// The `key=value` words of one operator.
struct Fields<'a> {
    operator: &'a str,
    values: BTreeMap<&'a str, &'a str>,
}

impl<'a> Fields<'a> {
    fn new(operator: &'a str, words: impl Iterator<Item = &'a str>) -> Result<Self, ProblemError> {
        let own_keys: &[&str] = match operator {
            "conv" => &["out", "k", "stride", "bias", "pad", "dilation", "groups"],
            "convt" => &["out", "k", "stride", "bias", "pad", "dilation", "groups", "outpad"],
            "wtconv" => &["levels", "wavelet", "k", "stride", "bias"],
            _ => &["levels", "wavelet", "mode", "inverse"],
        };
        let keys = [own_keys, &COMMON_KEYS].concat();
        let mut values = BTreeMap::new();
        for word in words {
            let fault = match word.split_once('=') {
                None => match setting_for(word) {
                    Some((key, value)) => format!("'{word}' is not a setting: write {key}={value}"),
                    None => format!("'{word}' is not a setting: write key=value, such as k=3"),
                },
                Some((key @ ("out" | "groups"), _)) if operator == "wtconv" => {
                    format!("wtconv has no key '{key}': it is depthwise, and keeps its input's channels")
                }
                Some((key, _)) if !keys.contains(&key) => {
                    format!("{operator} has no key '{key}': {}", suggest::choices(key, &keys))
                }
                Some((key, "")) => format!("'{key}=' needs a value"),
                Some((key, value)) => match values.insert(key, value) {
                    Some(first) => format!("'{key}' is given twice, as {first} and {value}: keep one"),
                    None => continue,
                },
            };
            return Err(ProblemError(fault));
        }
        Ok(Self { operator, values })
    }

    fn operator(&self) -> Result<Operator, ProblemError> {
        Ok(match self.operator {
            "conv" => Operator::Conv(self.conv()?),
            "convt" => Operator::ConvTransposed {
                conv: self.conv()?,
                outpad: self.pair("outpad")?.unwrap_or(Pair::both(0)),
            },
            "wtconv" => Operator::WtConv(self.wtconv()?),
            _ => Operator::Dwt(self.dwt()?),
        })
    }

    fn conv(&self) -> Result<Conv, ProblemError> {
        let missing = |key: &str, example: &str| {
            ProblemError(format!("{} needs '{key}', such as {key}={example}", self.operator))
        };
        let padding = self.numbers("pad", "1, 0x2 or top,left,bottom,right", |numbers| match *numbers {
            [all] => Some([Pair::both(all); 2]),
            [y, x] => Some([Pair { y, x }; 2]),
            [top, left, bottom, right] => Some([Pair { y: top, x: left }, Pair { y: bottom, x: right }]),
            _ => None,
        })?;
        let [pad_before, pad_after] = padding.unwrap_or([Pair::both(0); 2]);
        Ok(Conv {
            out_channels: self.count("out")?.ok_or_else(|| missing("out", "64 for 64 output channels"))?,
            k: self.pair("k")?.ok_or_else(|| missing("k", "3 for a 3x3 filter"))?,
            stride: self.pair("stride")?.unwrap_or(Pair::ONE),
            pad_before,
            pad_after,
            dilation: self.pair("dilation")?.unwrap_or(Pair::ONE),
            groups: self.count("groups")?.unwrap_or(1),
            bias: self.flag("bias")?.unwrap_or(false),
        })
    }

    fn wtconv(&self) -> Result<WtConv, ProblemError> {
        let k =
            self.numbers("k", "one whole number such as 5, for a square filter", |numbers| match *numbers {
                [k] => Some(k),
                [y, x] if y == x => Some(y),
                _ => None,
            })?;
        let default = WtConv::default();
        Ok(WtConv {
            k: k.unwrap_or(default.k),
            levels: self.count("levels")?.unwrap_or(default.levels),
            wavelet: self.get("wavelet", parse_wavelet)?.unwrap_or(default.wavelet),
            stride: self.pair("stride")?.unwrap_or(default.stride),
            bias: self.flag("bias")?.unwrap_or(default.bias),
        })
    }

    fn dwt(&self) -> Result<Dwt, ProblemError> {
        let default = Dwt::default();
        Ok(Dwt {
            levels: self.count("levels")?.unwrap_or(default.levels),
            wavelet: self.get("wavelet", parse_wavelet)?.unwrap_or(default.wavelet),
            mode: self.get("mode", parse_mode)?.unwrap_or(default.mode),
            is_inverse: self.flag("inverse")?.unwrap_or(default.is_inverse),
        })
    }

    fn flag(&self, key: &str) -> Result<Option<bool>, ProblemError> {
        self.get(key, |word| choose(key, word, [true, false], |value| if value { "true" } else { "false" }))
    }

    fn get<T>(
        &self,
        key: &str,
        parse: impl Fn(&str) -> Result<T, ProblemError>,
    ) -> Result<Option<T>, ProblemError> {
        self.values.get(key).map(|value| parse(value)).transpose()
    }

    fn numbers<T>(
        &self,
        key: &str,
        wanted: &str,
        interpret: impl Fn(&[usize]) -> Option<T>,
    ) -> Result<Option<T>, ProblemError> {
        self.get(key, |value| {
            let parsed = numbers(value).and_then(|numbers| interpret(&numbers));
            parsed.ok_or_else(|| ProblemError(format!("'{key}={value}' is not valid: {key} takes {wanted}")))
        })
    }

    fn count(&self, key: &str) -> Result<Option<usize>, ProblemError> {
        self.numbers(key, "a whole number", |numbers| (numbers.len() == 1).then(|| numbers[0]))
    }

    fn pair(&self, key: &str) -> Result<Option<Pair>, ProblemError> {
        self.numbers(key, "a whole number, or two such as 2x1", |numbers| match *numbers {
            [both] => Some(Pair::both(both)),
            [y, x] => Some(Pair { y, x }),
            _ => None,
        })
    }
}

#[cfg(test)]
mod tests;
