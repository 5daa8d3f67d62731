//! Noticing that a user's file, or a CUDA source in the folder of `--kernels`, has been saved.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use egui::Context;
use notify::{Config, Event, PollWatcher, RecursiveMode, Watcher};

const POLL_INTERVAL: Duration = Duration::from_millis(200);
/// An editor may save in several steps, such as writing a copy and renaming it, so a change counts only
/// once a further poll has found nothing.
const SETTLING: Duration = Duration::from_millis(300);

pub struct KernelWatch {
    /// Polling works on a cluster's network file system and across WSL, where the system sends no events.
    _watcher: PollWatcher,
    last_change: Arc<Mutex<Option<Instant>>>,
}

impl KernelWatch {
    pub fn start(context: &Context, watched: &Path) -> Result<Self, String> {
        let last_change = Arc::new(Mutex::new(None));
        let (shared, context, is_folder) = (last_change.clone(), context.clone(), watched.is_dir());
        let on_event = move |event: notify::Result<Event>| {
            if event.is_ok_and(|event| !is_folder || event.paths.iter().map(PathBuf::as_path).any(is_source))
            {
                *shared.lock().unwrap() = Some(Instant::now());
                context.request_repaint();
            }
        };
        // Some file systems keep times only to the second.
        let config = Config::default().with_poll_interval(POLL_INTERVAL).with_compare_contents(!is_folder);
        PollWatcher::new(on_event, config)
            .and_then(|mut watcher| {
                watcher.watch(watched, RecursiveMode::Recursive)?;
                Ok(Self { _watcher: watcher, last_change })
            })
            .map_err(|error| format!("cannot watch '{}' for edits: {error}", watched.display()))
    }

    /// Returns true once for each change.
    pub fn has_changed(&self, context: &Context) -> bool {
        let mut last_change = self.last_change.lock().unwrap();
        let has_settled = last_change.take_if(|when| when.elapsed() >= SETTLING).is_some();
        if let Some(when) = *last_change {
            context.request_repaint_after(SETTLING.saturating_sub(when.elapsed()));
        }
        has_settled
    }
}

/// Hidden files are editors' locks and copies, such as Emacs's `.#filter.cu`.
fn is_source(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "cu" || extension == "cuh")
        && path.file_name().is_some_and(|name| !name.as_encoded_bytes().starts_with(b"."))
}
