//! The text of a user's file, which a run keeps so that its result can be traced.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::Language;
use crate::compute::algorithms::Algorithm;
use crate::compute::plan::signature::source_text;

/// Far above any kernel that is written by hand, or generated.
const MOST_BYTES: u64 = 1 << 20;

/// Sessions store this type.
#[derive(Clone, Serialize, Deserialize)]
pub struct Source {
    /// The start of the text's SHA-256.
    pub hash: String,
    pub text: Arc<str>,
    /// Where the user named it. This is the permission to run it, and so it is never read from a session.
    #[serde(skip)]
    pub path: Option<PathBuf>,
    #[serde(skip)]
    algorithm: Arc<OnceLock<Result<Algorithm, String>>>,
}

impl Source {
    pub fn read(path: &Path) -> Result<Self, String> {
        let refuse = |cause: &dyn std::fmt::Display| format!("cannot read '{}': {cause}", path.display());
        let mut bytes = Vec::new();
        // A pipe of this name would never end.
        if path.exists() && !path.is_file() {
            return Err(refuse(&"it is not a file"));
        }
        let file = std::fs::File::open(path).map_err(|error| refuse(&error))?;
        file.take(MOST_BYTES + 1).read_to_end(&mut bytes).map_err(|error| refuse(&error))?;
        if bytes.len() as u64 > MOST_BYTES {
            return Err(refuse(&"a kernel's file may have at most 1 MiB"));
        }
        let text = source_text(&bytes);
        Ok(Self {
            hash: format!("{:x}", Sha256::digest(&text))[..16].to_owned(),
            text: text.into(),
            path: Some(std::path::absolute(path).map_err(|error| refuse(&error))?),
            algorithm: Arc::default(),
        })
    }

    /// What the text defines, under its file's name. Finding that out runs none of it.
    pub fn algorithm(&self, name: &str) -> Result<&Algorithm, &String> {
        let define = || match Language::of(name) {
            Some(Language::Cuda) => super::cuda::algorithm(name, &self.text),
            Some(Language::Python) => Ok(super::python::algorithm(name, &self.text)),
            None => Err(format!("'{name}' does not end in .cu or .py")),
        };
        self.algorithm.get_or_init(define).as_ref()
    }

    /// Enough of the hash to tell versions apart.
    pub fn version(&self) -> String {
        self.hash.chars().take(6).collect()
    }
}
