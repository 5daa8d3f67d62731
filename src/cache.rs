//! What the program keeps on disk and can make again: compiled kernels, ceilings and tuned options.
//! An entry that is missing, damaged or cannot be written costs only the time to make it.

use std::io::Write;
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

#[derive(Clone, Debug, Default)]
pub struct Cache {
    /// `None` keeps nothing. The folder may not exist yet.
    pub folder: Option<PathBuf>,
}

impl Cache {
    pub fn of_user() -> Self {
        let chosen = std::env::var_os("CONVSCOPE_CACHE_DIR").filter(|folder| !folder.is_empty());
        Self { folder: chosen.map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("convscope"))) }
    }

    pub fn load_bytes(&self, kind: &str, key: &str) -> Option<Vec<u8>> {
        let file = std::fs::read(self.path(kind, key)?).ok()?;
        let (checksum, bytes) = file.split_at_checked(Sha256::output_size())?;
        (checksum == &Sha256::digest(bytes)[..]).then(|| bytes.to_vec())
    }

    pub fn store_bytes(&self, kind: &str, key: &str, bytes: &[u8]) {
        let write = |path: &Path| {
            path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
            let mut file = AtomicWriteFile::open(path)?;
            file.write_all(&Sha256::digest(bytes))?;
            file.write_all(bytes)?;
            file.commit()
        };
        let _ = self.path(kind, key).as_deref().map(write);
    }

    pub fn load<T: DeserializeOwned>(&self, kind: &str, key: &str) -> Option<T> {
        serde_json::from_slice(&self.load_bytes(kind, key)?).ok()
    }

    pub fn store(&self, kind: &str, key: &str, value: &impl Serialize) {
        if let Ok(bytes) = serde_json::to_vec(value) {
            self.store_bytes(kind, key, &bytes);
        }
    }

    fn path(&self, kind: &str, key: &str) -> Option<PathBuf> {
        let name = Sha256::new().chain_update(env!("CARGO_PKG_VERSION")).chain_update(key).finalize();
        Some(self.folder.as_ref()?.join(kind).join(format!("{name:x}")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_comes_back_unless_it_is_damaged() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache { folder: Some(folder.path().join("new")) };
        cache.store("numbers", "a", &1234);
        assert_eq!([cache.load("numbers", "a"), cache.load("numbers", "b")], [Some(1234), None]);

        let path = cache.path("numbers", "a").unwrap();
        let bytes = std::fs::read(&path).unwrap();
        std::fs::write(&path, &bytes[..bytes.len() - 1]).unwrap();
        assert_eq!(cache.load::<i32>("numbers", "a"), None);
    }
}
