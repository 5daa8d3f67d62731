//! A large value that is stored compressed, and unpacked only when somebody looks at it.

use std::io::Read;
use std::marker::PhantomData;
use std::sync::Arc;

use base64::prelude::{BASE64_URL_SAFE, Engine};
use flate2::Compression;
use flate2::read::{ZlibDecoder, ZlibEncoder};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// Far above the largest kernel's listings.
const MOST_BYTES: u64 = 64 << 20;

/// JSON, compressed by zlib, in URL-safe base64. Sessions store this type.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Packed<T> {
    text: Arc<str>,
    #[serde(skip)]
    of: PhantomData<T>,
}

impl<T: Serialize + DeserializeOwned> Packed<T> {
    pub fn of(value: &T) -> Self {
        let (json, mut bytes) = (serde_json::to_vec(value).expect("its keys are texts"), Vec::new());
        ZlibEncoder::new(&json[..], Compression::default()).read_to_end(&mut bytes).expect("it is in memory");
        Self { text: BASE64_URL_SAFE.encode(bytes).into(), of: PhantomData }
    }

    pub fn unpack(&self) -> Result<T, String> {
        let damaged = |cause: &dyn std::fmt::Display| format!("it is damaged in the file ({cause})");
        let (bytes, mut json) = (BASE64_URL_SAFE.decode(&*self.text).map_err(|it| damaged(&it))?, Vec::new());
        ZlibDecoder::new(&bytes[..]).take(MOST_BYTES).read_to_end(&mut json).map_err(|it| damaged(&it))?;
        serde_json::from_slice(&json).map_err(|it| damaged(&it))
    }
}

impl<T> std::fmt::Debug for Packed<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Packed({} characters)", self.text.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_small_comes_back_whole_and_notices_damage() {
        let value = vec!["the same line".to_owned(); 1000];
        let stored = ron::to_string(&Packed::of(&value)).unwrap();
        assert!(stored.len() < 200, "{stored}");
        let unpack = |text: &str| ron::from_str::<Packed<Vec<String>>>(text).unwrap().unpack();
        assert_eq!(unpack(&stored), Ok(value));
        for damaged in [format!("{}\"", &stored[..41]), stored.replacen('A', "B", 1), "\"é\"".into()] {
            assert!(unpack(&damaged).unwrap_err().contains("damaged"), "{damaged}");
        }
    }
}
