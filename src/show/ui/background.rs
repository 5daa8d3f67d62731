//! Work that is too slow for a frame.

use std::any::Any;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Weak};
use std::time::Duration;

use egui::Context;
use thread_priority::ThreadPriority;

/// Starts work on a thread of its own, which wakes the window when it is done.
pub fn spawn<V: Send + 'static>(context: &Context, work: impl FnOnce() -> V + Send + 'static) -> Receiver<V> {
    let ((sender, receiver), context) = (mpsc::channel(), context.clone());
    std::thread::spawn(move || {
        // Nobody listens once the result is no longer wanted.
        let _ = sender.send(work());
        context.request_repaint();
    });
    receiver
}

/// Does long parallel work in a thread pool of its own. In rayon's shared one, it would hold up all that came after it.
pub fn at_low_priority<V: Send>(work: impl FnOnce() -> V + Send) -> V {
    /// Out of 100. On Linux it leaves a thread about a tenth of a busy core.
    const LOW_PRIORITY: u8 = 25;
    // Where the system does not allow it, the work only competes as an equal.
    let give_way =
        |_| _ = LOW_PRIORITY.try_into().map(|it| ThreadPriority::Crossplatform(it).set_for_current());
    match rayon::ThreadPoolBuilder::new().start_handler(give_way).build() {
        Ok(pool) => pool.install(work),
        Err(_) => work(),
    }
}

/// A key that tells large shared values apart without comparing them, or keeping them alive.
#[derive(Clone)]
pub struct Identity(Weak<dyn Any + Send + Sync>);

impl Identity {
    pub fn of<T: Any + Send + Sync>(value: &Arc<T>) -> Self {
        Self(Arc::<T>::downgrade(value))
    }
}

impl PartialEq for Identity {
    fn eq(&self, other: &Self) -> bool {
        Weak::ptr_eq(&self.0, &other.0)
    }
}

/// Values that are computed one after another in the background, for as long as `follow` is called each frame.
pub struct BackgroundList<K, V> {
    key: Option<K>,
    values: Vec<V>,
    /// The next value, by its key and its position.
    next: BackgroundValue<(K, usize), V>,
}

impl<K, V> Default for BackgroundList<K, V> {
    fn default() -> Self {
        Self { key: None, values: Vec::new(), next: BackgroundValue::default() }
    }
}

impl<K: Clone + PartialEq + Send + 'static, V: Send + 'static> BackgroundList<K, V> {
    /// Returns those of the key's `count` values that are known, and starts `work` on the position of the next.
    pub fn follow(
        &mut self,
        context: &Context,
        key: K,
        count: usize,
        work: impl FnOnce(usize) -> V + Send + 'static,
    ) -> &[V] {
        if self.key.replace(key.clone()).is_some_and(|old| old != key) {
            self.values.clear();
        }
        self.next.catch_up();
        let arrived = self.next.latest.take().filter(|(of, _)| *of == (key.clone(), self.values.len()));
        self.values.extend(arrived.map(|(_, value)| value));
        if self.values.len() < count && !self.next.is_behind() {
            self.next.start(context, (key, self.values.len()), |(_, position)| work(position));
        }
        &self.values
    }
}

/// A value that is computed in the background whenever its key changes. The old value stays until the new
/// one is there.
pub struct BackgroundValue<K, V> {
    latest: Option<(K, V)>,
    pending: Option<(K, Receiver<V>)>,
}

impl<K, V> Default for BackgroundValue<K, V> {
    fn default() -> Self {
        Self { latest: None, pending: None }
    }
}

impl<K: Clone + PartialEq + Send + 'static, V: Send + 'static> BackgroundValue<K, V> {
    /// Starts `work` if the key is new, and waits briefly, so that quick work shows in the same frame.
    /// Returns whether the value is new.
    pub fn follow(&mut self, context: &Context, key: K, work: impl FnOnce(K) -> V + Send + 'static) -> bool {
        const WAIT: Duration = Duration::from_millis(2);
        let is_new = self.catch_up();
        if !self.is_due(&key) {
            return is_new;
        }
        self.start(context, key, work);
        self.receive(WAIT) || is_new
    }

    /// Starts `work` for a key that is due, and does not wait for it.
    pub fn start(&mut self, context: &Context, key: K, work: impl FnOnce(K) -> V + Send + 'static) {
        self.pending = Some((key.clone(), spawn(context, move || work(key))));
    }

    /// Whether the value is of another key, and no work is under way.
    pub fn is_due(&self, key: &K) -> bool {
        self.pending.is_none() && self.latest.as_ref().is_none_or(|(latest, _)| latest != key)
    }

    /// Takes in finished work without asking for more. Returns whether the value is new.
    pub fn catch_up(&mut self) -> bool {
        self.receive(Duration::ZERO)
    }

    fn receive(&mut self, wait: Duration) -> bool {
        let Some((key, receiver)) = self.pending.take() else { return false };
        match receiver.recv_timeout(wait) {
            Ok(value) => self.latest = Some((key, value)),
            Err(RecvTimeoutError::Timeout) => self.pending = Some((key, receiver)),
            Err(RecvTimeoutError::Disconnected) => panic!("a background thread panicked"),
        }
        self.pending.is_none()
    }

    pub fn latest(&self) -> Option<&(K, V)> {
        self.latest.as_ref()
    }

    pub fn value(&self) -> Option<&V> {
        self.latest().map(|(_, value)| value)
    }

    pub fn is_behind(&self) -> bool {
        self.pending.is_some()
    }
}
