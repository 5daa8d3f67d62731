//! Reading source text, and finding a kernel's definition in it.

use regex_lite::{Captures, Regex};

pub struct Signature {
    /// Each as it is declared, such as `const float* input`.
    pub parameters: Vec<String>,
    /// The offset just after the brace that opens its body.
    pub body: usize,
}

impl Signature {
    pub fn find(source: &str, entry: &str) -> Option<Self> {
        let pattern = format!(
            r"\b(?:__global__|KERNEL)\b[^;{{]*?\b{}\s*\(([^;{{]*)\)\s*\{{",
            regex_lite::escape(entry)
        );
        let code = without_comments(source);
        let found = Regex::new(&pattern).ok()?.captures(&code)?;
        let parameters = split_list(&found[1]).into_iter().filter(|&parameter| parameter != "void");
        Some(Self { parameters: parameters.map(str::to_owned).collect(), body: found.get(0)?.end() })
    }
}

/// A source file's text with `\n` for every line end, whether its editor wrote LF, CR LF or CR.
pub fn source_text(bytes: &[u8]) -> String {
    crate::text::decode(bytes).replace("\r\n", "\n").replace('\r', "\n")
}

/// Comments become spaces, so that every offset and line stays where it was.
pub fn without_comments(source: &str) -> String {
    let tokens = Regex::new(r#"//.*|/\*(?s:.*?)\*/|"(?:\\.|[^"\\\n])*""#).expect("the pattern is valid");
    let blank = |token: &Captures<'_>| match &token[0] {
        text if text.starts_with('"') => text.to_owned(),
        comment => comment.bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }).collect(),
    };
    tokens.replace_all(source, blank).into_owned()
}

/// The items between those commas that no brackets enclose.
pub fn split_list(list: &str) -> Vec<&str> {
    let mut depth = 0_i32;
    let items = list.split(|letter| {
        depth += i32::from("([".contains(letter)) - i32::from(")]".contains(letter));
        letter == ',' && depth == 0
    });
    items.map(str::trim).filter(|item| !item.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_declarations_and_attributes_do_not_mislead() {
        let source = "// __global__ void f(é) {\n__global__ void f(int*);\n__global__ void ff() {}\n\
                      extern \"C\" __global__ void __launch_bounds__(64, 2)\nf(const float* a, /* b, */ int (*c)[2])\n{ body }";
        let signature = Signature::find(source, "f").unwrap();
        assert_eq!(signature.parameters, ["const float* a", "int (*c)[2]"]);
        assert_eq!(&source[signature.body..], " body }");
        assert!(Signature::find(source, "ff").unwrap().parameters.is_empty());
        assert!(Signature::find(source, "g").is_none());
    }
}
