//! The CUDA sources: embedded in the program, or read from a folder each time they are compiled.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};
use sha2::{Digest, Sha256};

use crate::compute::backend::BackendError;
use crate::compute::plan::Kernel;
use crate::compute::plan::signature::source_text;

static EMBEDDED: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/cuda");

/// The line of `prelude.cuh` that ties the sources to this program, whose plans supply their constants.
const VERSION_LINE: &str = concat!("#define CONVSCOPE_VERSION \"", env!("CARGO_PKG_VERSION"), "\"");

#[derive(Clone, Debug, Default)]
pub struct Sources {
    folder: Option<PathBuf>,
}

/// Texts by their paths under `cuda/`.
pub type Files = BTreeMap<String, String>;

impl Sources {
    /// Refuses a folder that is not a whole copy of this version's sources, edited or not.
    pub fn new(folder: Option<&Path>) -> Result<Self, BackendError> {
        let Some(folder) = folder else { return Ok(Self::default()) };
        let (shown, prelude) = (folder.display(), read(Some(folder), "prelude.cuh"));
        let cause = match embedded_names(&EMBEDDED).into_iter().find(|name| !folder.join(name).is_file()) {
            _ if !folder.join("prelude.cuh").is_file() => format!("there is no prelude.cuh in '{shown}'"),
            _ if !prelude?.contains(VERSION_LINE) => {
                format!("'{shown}' is from another version of convscope")
            }
            Some(name) => format!("there is no {name} in '{shown}'"),
            None => return Ok(Self { folder: Some(folder.to_owned()) }),
        };
        Err(BackendError::Invalid(format!(
            "{cause}: write this version's kernels to a new folder with `convscope kernels DIR`, and carry your \
             edits over"
        )))
    }

    /// Writes the embedded sources into a folder that is new or empty, so that no edit is lost.
    pub fn write_embedded(folder: &Path) -> Result<(), String> {
        if folder.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
            return Err(format!("'{}' is not empty: name a new folder", folder.display()));
        }
        std::fs::create_dir_all(folder)
            .and_then(|()| EMBEDDED.extract(folder))
            .map_err(|error| format!("cannot write the kernels to '{}': {error}", folder.display()))
    }

    /// Everything that a kernel's source includes, directly or not.
    pub fn included_by(&self, source: &str) -> Result<Files, BackendError> {
        let (mut files, mut waiting) = (Files::new(), includes(source));
        while let Some(name) = waiting.pop() {
            if let std::collections::btree_map::Entry::Vacant(entry) = files.entry(name) {
                let text = read(self.folder.as_deref(), entry.key())?;
                waiting.extend(includes(entry.insert(text)));
            }
        }
        Ok(files)
    }

    /// A kernel's texts by name, for a reader: its own file, the plan's constants, and then its headers.
    pub fn of_kernel(&self, kernel: &Kernel) -> Result<Vec<(String, String)>, BackendError> {
        let mut headers = match &kernel.text {
            Some(text) => Files::from([(kernel.file.clone(), text.to_string())]),
            None => self.included_by(&kernel.source())?,
        };
        let own = headers.remove_entry(&kernel.file);
        Ok(own.into_iter().chain([("constants".into(), kernel.declarations())]).chain(headers).collect())
    }

    /// A hash of everything that these kernels include, if they include anything.
    pub fn hash(&self, sources: impl IntoIterator<Item = String>) -> Option<String> {
        let mut files = BTreeSet::new();
        for source in sources {
            files.extend(self.included_by(&source).ok()?);
        }
        let hash = files.iter().map(|(_, text)| text).fold(Sha256::new(), Sha256::chain_update).finalize();
        (!files.is_empty()).then(|| format!("{hash:x}")[..16].to_owned())
    }

    /// A hash of every source, whichever kernels use it, and of any header that the user has added.
    pub fn hash_of_all(&self) -> Option<String> {
        self.hash([embedded_names(&EMBEDDED)
            .iter()
            .map(|name| format!("#include \"{name}\"\n"))
            .collect::<String>()])
    }
}

fn embedded_names(folder: &'static Dir<'static>) -> Vec<&'static str> {
    let names = folder.files().filter_map(|file| file.path().to_str());
    names.chain(folder.dirs().flat_map(embedded_names)).collect()
}

fn read(folder: Option<&Path>, name: &str) -> Result<String, BackendError> {
    let Some(path) = folder.map(|folder| folder.join(name)) else {
        let text = EMBEDDED.get_file(name).map(|file| source_text(file.contents()));
        return text.ok_or_else(|| BackendError::Compile(format!("no kernel source '{name}'")));
    };
    std::fs::read(&path)
        .map(|bytes| source_text(&bytes))
        .map_err(|error| BackendError::Compile(format!("cannot read '{}': {error}", path.display())))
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
    fn a_folder_replaces_every_embedded_file() {
        let (folder, embedded) = (tempfile::tempdir().unwrap(), Sources::default());
        Sources::write_embedded(folder.path()).unwrap();
        let sources =
            Sources::new(Some(folder.path())).expect("prelude.cuh should state the crate's version");
        assert_eq!(sources.hash_of_all().unwrap(), embedded.hash_of_all().unwrap());

        let text = "#include \"prelude.cuh\"";
        for line_end in ["\r\n", "\r"] {
            let prelude = read(None, "prelude.cuh").unwrap().replace('\n', line_end);
            std::fs::write(folder.path().join("prelude.cuh"), prelude).unwrap();
            assert_eq!(sources.included_by(text).unwrap(), embedded.included_by(text).unwrap());
        }

        std::fs::write(folder.path().join("ptx.cuh"), "\u{feff}// mine").unwrap();
        assert_eq!(sources.included_by(text).unwrap()["ptx.cuh"], "// mine");
        assert_ne!(sources.hash([text.into()]).unwrap(), embedded.hash([text.into()]).unwrap());
        assert_ne!(sources.hash_of_all().unwrap(), embedded.hash_of_all().unwrap());

        // The embedded file does not stand in for a missing one, whenever it went missing.
        std::fs::remove_file(folder.path().join("transpose.cu")).unwrap();
        let errors =
            [sources.included_by("#include \"transpose.cu\"").err(), Sources::new(Some(folder.path())).err()];
        assert!(errors.into_iter().all(|error| error.unwrap().to_string().contains("transpose.cu")));
    }
}
