//! The storeys and layers of docs/architecture.md, held against the source.

use crate::compute::algorithms::Registry;

/// A module may import from its own layer and those before it, so no storey imports from a higher one.
const LAYERS: [(&str, &[&str]); 14] = [
    ("", &["cache", "suggest", "text", "units"]),
    ("compute/", &["tensor", "problem", "device", "simd"]),
    ("compute/", &["plan", "reference", "wavelet"]),
    ("compute/", &["algorithms"]),
    ("compute/", &["backend"]),
    ("measure/", &["harness"]),
    ("measure/", &["profile"]),
    ("measure/", &["study"]),
    ("measure/", &["session"]),
    ("measure/", &["import", "analysis"]),
    ("measure/", &["worker"]),
    ("show/", &["chart"]),
    ("show/", &["export"]),
    ("show/", &["ui", "cli"]),
];

/// The files that only declare modules, or tie the storeys together.
const ROOTS: [&str; 7] =
    ["api/mod.rs", "api/profile.rs", "lib.rs", "main.rs", "compute/mod.rs", "measure/mod.rs", "show/mod.rs"];

/// Each file's path under `src/`, and its text without comments and tests.
fn sources() -> Vec<(String, String)> {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let pattern = glob::Pattern::escape(root.to_str().unwrap()) + "/**/*.rs";
    let source = |path: std::path::PathBuf| {
        let text = std::fs::read_to_string(&path).unwrap();
        let lines = text
            .lines()
            .take_while(|line| *line != "mod tests {")
            .filter(|line| !line.trim().starts_with("//"));
        (
            path.strip_prefix(&root).unwrap().to_str().unwrap().replace('\\', "/"),
            Vec::from_iter(lines).join("\n"),
        )
    };
    let sources: Vec<_> = glob::glob(&pattern)
        .unwrap()
        .flatten()
        .map(source)
        .filter(|(path, _)| !path.contains("tests"))
        .collect();
    assert!(sources.len() > 100);
    sources
}

/// Of a file or a module, by its path under `src/`.
fn layer_of(path: &str) -> Option<usize> {
    LAYERS.iter().position(|(storey, modules)| {
        path.strip_prefix(storey)
            .and_then(|rest| rest.split(['/', '.', '}']).next())
            .is_some_and(|it| modules.contains(&it))
    })
}

/// The modules that a file names, whether from `crate::` or by a chain of `super::`, as paths under `src/`.
fn imports(path: &str, text: &str) -> Vec<String> {
    let own = Vec::from_iter(path.trim_end_matches(".rs").split('/').filter(|name| *name != "mod"));
    let is_in_name = |letter: char| letter.is_alphanumeric() || letter == '_';
    let starts = text.match_indices("crate::").chain(text.match_indices("super::"));
    let resolve = |(start, _): (usize, &str)| {
        let (named, rest) =
            text[start..].split_at(text[start..].find(|it| !is_in_name(it) && it != ':').unwrap());
        let mut module = own.clone();
        for name in named.split("::").filter(|name| !name.is_empty()) {
            match name {
                "crate" => module.clear(),
                "super" => drop(module.pop()),
                name => module.push(name),
            }
        }
        let list = rest.strip_prefix('{').map_or("", |list| list.split(';').next().unwrap());
        let items = list.split(',').map(|item| item.trim().replace("::", "/"));
        Vec::from_iter(items.map(|item| [&module[..], &[&*item]].concat().join("/")))
    };
    starts.filter(|(start, _)| !text[..*start].ends_with(':')).flat_map(resolve).collect()
}

#[test]
fn no_module_imports_from_a_later_layer() {
    let layers = |path, text| Vec::from_iter(imports(path, text).iter().map(|import| layer_of(import)));
    let planted = "use crate::show::chart::Drawing; use super::{worker::Pool}; use crate::{units};";
    assert_eq!(
        layers("measure/session/mod.rs", planted),
        ["show/chart", "units", "measure/worker"].map(layer_of)
    );

    for (path, text) in sources().iter().filter(|(path, _)| !ROOTS.contains(&path.as_str())) {
        let layer = layer_of(path).unwrap_or_else(|| panic!("{path} is in no layer"));
        for import in imports(path, text) {
            assert!(layer_of(&import).is_none_or(|it| it <= layer), "{path} imports {import}");
        }
    }
}

#[test]
fn each_library_stays_in_its_home() {
    let homes: [(&str, &[&str]); 3] = [
        ("cudarc", &["compute/backend/cuda/", "measure/harness/cuda/"]),
        ("egui", &["show/ui/"]),
        (
            "unsafe",
            &[
                "compute/backend/",
                "measure/harness/cuda/",
                "compute/algorithms/gemm/host/",
                "compute/simd.rs",
                "measure/session/tensors.rs",
            ],
        ),
    ];
    for (path, text) in sources() {
        for (word, homes) in homes {
            assert!(
                !text.contains(word) || homes.iter().any(|home| path.starts_with(home)),
                "{path} has {word}"
            );
        }
        assert!(
            !(path.starts_with("compute/algorithms/") && text.contains("crate::compute::reference")),
            "{path} uses the reference"
        );
    }
}

#[test]
fn nothing_after_the_algorithms_knows_one_by_name() {
    for (path, text) in
        sources().into_iter().filter(|(path, _)| layer_of(path) > layer_of("compute/algorithms"))
    {
        for name in Registry::built_in()
            .iter()
            .filter(|algorithm| !algorithm.operators.contains(&&*algorithm.name))
            .map(|it| &it.name)
        {
            assert!(!text.contains(&format!("\"{name}\"")), "{path} names {name}");
        }
    }
}
