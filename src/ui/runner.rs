//! A thread that feeds jobs to the worker, so that the window never waits.

use std::collections::VecDeque;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use crate::profile::Run;
use crate::worker::{Job, Launcher, Machine, Stopper, Target, Worker};

/// A job that is no longer wanted may finish within this time, which is about a restart's.
const PATIENCE: Duration = Duration::from_secs(1);

enum Message {
    Opened(Result<Machine, String>),
    Progress(String),
    Finished(Box<Run>),
}

pub enum Event {
    Opened(Result<Machine, String>),
    Finished(Box<Run>),
}

struct Current {
    job: Job,
    since: Instant,
    doing: String,
    /// The result of a job that is not wanted is dropped.
    is_wanted: bool,
}

pub struct Runner {
    jobs: Sender<Job>,
    messages: Receiver<Message>,
    stopper: Stopper,
    is_opening: bool,
    current: Option<Current>,
    waiting: VecDeque<Job>,
}

impl Runner {
    pub fn start(context: &egui::Context, launcher: Launcher, target: Target) -> Self {
        let ((jobs, their_jobs), (their_messages, messages)) = (mpsc::channel::<Job>(), mpsc::channel());
        let (context, stopper) = (context.clone(), Stopper::default());
        let their_stopper = stopper.clone();
        std::thread::spawn(move || {
            let tell = |message| {
                // Nobody listens once the runner has been dropped.
                let _ = their_messages.send(message);
                context.request_repaint();
            };
            let worker = Worker::start(launcher, target, their_stopper);
            tell(Message::Opened(
                worker.as_ref().map(|worker| worker.machine.clone()).map_err(String::clone),
            ));
            let Ok(mut worker) = worker else { return };
            for job in their_jobs {
                tell(Message::Finished(Box::new(
                    worker.profile(&job, &mut |doing| tell(Message::Progress(doing))),
                )));
            }
        });
        Self { jobs, messages, stopper, is_opening: true, current: None, waiting: VecDeque::new() }
    }

    /// These jobs take the place of all earlier ones.
    pub fn want(&mut self, jobs: Vec<Job>) {
        self.waiting = jobs.into();
        if let Some(current) = &mut self.current {
            current.is_wanted &= self.waiting.contains(&current.job);
            self.waiting.retain(|job| !(current.is_wanted && *job == current.job));
        }
    }

    pub fn stop(&mut self) {
        self.want(Vec::new());
        if self.current.is_some() {
            self.stopper.stop();
        }
    }

    /// What has happened since the last call. It also starts the next job.
    pub fn poll(&mut self, context: &egui::Context) -> Vec<Event> {
        let mut events = Vec::new();
        for message in self.messages.try_iter() {
            match message {
                Message::Opened(outcome) => {
                    self.is_opening = false;
                    events.push(Event::Opened(outcome));
                }
                Message::Progress(doing) => {
                    self.current.iter_mut().for_each(|current| current.doing.clone_from(&doing))
                }
                Message::Finished(run) => {
                    events.extend(
                        self.current.take().filter(|current| current.is_wanted).map(|_| Event::Finished(run)),
                    );
                }
            }
        }
        match &self.current {
            Some(current) if current.is_wanted => {}
            Some(current) if current.since.elapsed() < PATIENCE => {
                context.request_repaint_after(PATIENCE / 4)
            }
            Some(_) => drop(self.stopper.stop()),
            None => {
                let job = self.waiting.pop_front().filter(|job| self.jobs.send(job.clone()).is_ok());
                self.current = job.map(|job| Current {
                    job,
                    since: Instant::now(),
                    doing: "starting".into(),
                    is_wanted: true,
                });
            }
        }
        events
    }

    pub fn has_jobs(&self) -> bool {
        !self.waiting.is_empty() || self.current.as_ref().is_some_and(|current| current.is_wanted)
    }

    /// What the worker is doing, if anything.
    pub fn activity(&self) -> Option<String> {
        match (&self.current, self.waiting.len()) {
            _ if self.is_opening => Some("Opening the device and measuring its ceilings".into()),
            (Some(Current { job, doing, is_wanted: true, .. }), 0) => {
                Some(format!("{}: {doing}", job.selection))
            }
            (Some(Current { job, doing, is_wanted: true, .. }), more) => {
                Some(format!("{}: {doing} ({more} to follow)", job.selection))
            }
            _ => self.has_jobs().then(|| "Waiting for the worker".into()),
        }
    }
}

impl Drop for Runner {
    fn drop(&mut self) {
        self.stopper.stop();
    }
}
