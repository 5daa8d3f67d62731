//! The CUDA sources: embedded in the program, or read from a folder each time they are compiled.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};
use sha2::{Digest, Sha256};

use crate::backend::BackendError;

static EMBEDDED: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/cuda");

#[derive(Clone, Debug, Default)]
pub struct Sources {
    folder: Option<PathBuf>,
}

/// Texts by their paths under `cuda/`.
pub type Files = BTreeMap<String, String>;

impl Sources {
    pub fn new(folder: Option<&Path>) -> Result<Self, BackendError> {
        match folder {
            Some(folder) if !folder.join("prelude.cuh").is_file() => Err(BackendError::Unavailable(format!(
                "there is no prelude.cuh in '{}': --kernels takes a copy of convscope's cuda folder",
                folder.display()
            ))),
            _ => Ok(Self { folder: folder.map(Path::to_owned) }),
        }
    }

    /// Everything that this text includes, directly or not.
    pub fn included_by(&self, text: &str) -> Result<Files, BackendError> {
        let mut files = Files::new();
        let mut waiting = includes(text);
        while let Some(name) = waiting.pop() {
            if let std::collections::btree_map::Entry::Vacant(entry) = files.entry(name) {
                let text = self.read(entry.key())?;
                waiting.extend(includes(entry.insert(text)));
            }
        }
        Ok(files)
    }

    /// Of everything that this text includes, if it includes anything.
    pub fn hash(&self, text: &str) -> Option<String> {
        let files = self.included_by(text).ok().filter(|files| !files.is_empty())?;
        let hash = files.values().fold(Sha256::new(), Sha256::chain_update).finalize();
        Some(format!("{hash:x}")[..16].to_owned())
    }

    pub fn read(&self, name: &str) -> Result<String, BackendError> {
        // A copy from an earlier release may lack one of the kernels that only measure.
        let has_it = |folder: &&PathBuf| !name.starts_with("measure/") || folder.join(name).exists();
        let Some(folder) = self.folder.as_ref().filter(has_it) else {
            let text = EMBEDDED.get_file(name).and_then(|file| file.contents_utf8());
            return text
                .map(str::to_owned)
                .ok_or_else(|| BackendError::Compile(format!("no kernel source '{name}'")));
        };
        let path = folder.join(name);
        std::fs::read_to_string(&path)
            .map_err(|error| BackendError::Compile(format!("cannot read '{}': {error}", path.display())))
    }
}

fn includes(text: &str) -> Vec<String> {
    let name =
        |line: &str| Some(line.trim().strip_prefix("#include")?.split(['"', '<', '>']).nth(1)?.to_owned());
    text.lines().filter_map(name).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_replaces_the_embedded_files() {
        let text = "#include \"prelude.cuh\"";
        let embedded = Sources::default().included_by(text).unwrap();
        assert_eq!(embedded.keys().collect::<Vec<_>>(), ["prelude.cuh", "ptx.cuh"]);

        let folder = tempfile::tempdir().unwrap();
        assert!(Sources::new(Some(folder.path())).unwrap_err().to_string().contains("no prelude.cuh"));
        std::fs::write(folder.path().join("prelude.cuh"), "// mine").unwrap();
        let sources = Sources::new(Some(folder.path())).unwrap();
        assert_eq!(sources.included_by(text).unwrap()["prelude.cuh"], "// mine");
        assert!(sources.read("measure/evict.cu").is_ok() && sources.read("transpose.cu").is_err());
        assert_ne!(sources.hash(text).unwrap(), Sources::default().hash(text).unwrap());
        assert!(sources.included_by("#include \"gone.cu\"").unwrap_err().to_string().contains("gone.cu"));
    }
}
