//! Saving a session without losing what its file holds.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::merge::Ancestor;
use super::replacement::Replacement;
use super::{FileError, Session, VERSION, file, paths, text};

/// A session's file, which other processes may be saving to as well.
#[derive(Clone, Serialize, Deserialize)]
pub struct SessionFile {
    path: PathBuf,
    ancestor: Ancestor,
    /// Whether the next save may drop whatever this release cannot read of the file.
    overwrites: bool,
}

/// What is at a path before it is saved to.
pub enum Contents {
    /// No file, or an empty one.
    Nothing,
    Session(Box<Session>),
    /// A session that would lose a field or a comment if it were saved again, with the cause.
    Partial(Box<Session>, String),
    /// Another kind of file, or a damaged session, with the cause.
    Unreadable(String),
}

impl Contents {
    /// It is an error if the file is a later release's session, which is never written over.
    pub fn of(path: &Path) -> Result<Self, FileError> {
        Self::read(path, &mut String::new())
    }

    /// If the file is a session, `comments` is set to its comment lines.
    fn read(path: &Path, comments: &mut String) -> Result<Self, FileError> {
        match path.metadata().map_or(0, |file| file.len()) {
            0 => return Ok(Self::Nothing),
            bytes if bytes > text::MOST_BYTES => return Ok(Self::Unreadable("it is too large".into())),
            // A model or a checkpoint is not read to its end.
            bytes if bytes > 1 << 24 && !Session::is_start_of_one(&file::start_of(path)) => {
                return Ok(Self::Unreadable("it is not a convscope session".into()));
            }
            _ => {}
        }
        let bytes = file::read_at_most(path, text::MOST_BYTES)?;
        let text = crate::text::decode(&bytes);
        if let Some(version) = text::declared_version(&text).filter(|&version| version > VERSION) {
            return Err(FileError::writing(path, text::wrong_version(version)));
        }
        Ok(text::parse(&text).map_or_else(Self::Unreadable, |parsed| {
            *comments = text::comment_lines(&text);
            let (loss, session) = (parsed.loss(&text), Box::new(paths::as_opened(parsed.session, path)));
            match loss {
                Some(cause) => Self::Partial(session, cause),
                None => Self::Session(session),
            }
        }))
    }

    /// Why saving over the file would lose some of it, if it would.
    pub fn obstacle(&self) -> Option<String> {
        match self {
            Self::Nothing | Self::Session(_) => None,
            Self::Partial(_, cause) => Some(cause.clone()),
            Self::Unreadable(cause) => Some(format!("the file would be lost, because {cause}")),
        }
    }

    pub fn session(self) -> Option<Session> {
        match self {
            Self::Session(session) | Self::Partial(session, _) => Some(*session),
            Self::Nothing | Self::Unreadable(_) => None,
        }
    }
}

impl SessionFile {
    /// `known` is the session that was read from the file or saved to it. Later saves may replace that,
    /// and keep everything else that they find there.
    pub fn new(path: PathBuf, known: &Session) -> Self {
        Self { path, ancestor: Ancestor::of(known), overwrites: false }
    }

    /// Lets the first save replace another kind of file, and drop unknown fields.
    pub fn overwriting(self) -> Self {
        Self { overwrites: true, ..self }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Writes the session, merged with what other processes have saved meanwhile, and returns what was written.
    pub fn save(&mut self, session: &Session) -> Result<Session, FileError> {
        let merged = replace(&self.path, |contents| match contents.obstacle() {
            Some(obstacle) if !self.overwrites => Err(obstacle),
            _ => Ok(contents
                .session()
                .map_or_else(|| session.clone(), |theirs| self.ancestor.merge(session, theirs))),
        })?;
        // What the others added is left out, so that the next merge keeps it too.
        (self.ancestor, self.overwrites) = (Ancestor::of(session), false);
        Ok(merged)
    }
}

impl Session {
    /// Replaces the file, for a user who has agreed to that, unless it is a session that a later release wrote.
    pub fn save(&self, path: &Path) -> Result<(), FileError> {
        let saved = replace(path, |contents| match contents {
            Contents::Partial(..) => Err(contents.obstacle().unwrap_or_default()),
            _ => Ok(self.clone()),
        });
        saved.map(drop)
    }
}

/// No other process saves between the reading of the old contents and the writing of the new.
fn replace(
    path: &Path,
    update: impl FnOnce(Contents) -> Result<Session, String>,
) -> Result<Session, FileError> {
    let replacement = Replacement::begin(path).map_err(|error| FileError::writing(path, error))?;
    let mut comments = String::new();
    let session = update(Contents::read(path, &mut comments)?)
        .map_err(|obstacle| FileError::writing(path, obstacle + ": save to another file"))?;
    let text = text::print(&paths::as_stored(session.clone(), path))
        .map_err(|error| FileError::writing(path, error))?;
    replacement.commit((comments + &text).as_bytes()).map_err(|error| FileError::writing(path, error))?;
    Ok(session)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::measure::profile::Run;
    use crate::measure::session::view_state::{TypedValue, Weights};

    fn fixture() -> Session {
        text::parse(include_str!("../../../tests/sessions/version-1.ron")).unwrap().session
    }

    #[test]
    fn two_savers_keep_each_others_runs_notes_and_typed_values() {
        let (folder, start) = (tempfile::tempdir().unwrap(), fixture());
        let path = folder.path().join("shared.ron");
        start.save(&path).unwrap();
        let mut savers = [1, 2].map(|_| (SessionFile::new(path.clone(), &start), start.clone()));
        let again = |index: usize, seed| Run { seed, ..start.runs[index].clone() };

        let [(_, first), (_, second)] = &mut savers;
        (first.runs[0], first.view_state.notes) = (again(0, 11), "first".into());
        (second.runs[1], second.view_state.notes) = (again(1, 22), "second".into());
        second.runs.push(again(0, 33));
        let typed = vec![TypedValue {
            problem: start.runs[0].problem,
            operand: "input".into(),
            index: 0,
            value: 7.0,
        }];
        first.view_state.typed_values.clone_from(&typed);
        for _ in 0..3 {
            savers.iter_mut().for_each(|(file, session)| drop(file.save(session).unwrap()));
        }
        let saved = Session::open(&path).unwrap();
        let mut seeds = Vec::from_iter(saved.runs.iter().map(|run| run.seed));
        seeds.sort_unstable();
        assert_eq!((seeds, saved.view_state.notes.as_str()), (vec![0, 0, 11, 22, 33], "second\n\nfirst"));
        assert_eq!(saved.view_state.typed_values, typed);
    }

    #[test]
    fn what_cannot_be_read_in_full_is_not_saved_over() {
        let folder = tempfile::tempdir().unwrap();
        let (path, session) = (folder.path().join("mine.ron"), fixture());
        let newer = text::print(&session).unwrap().replacen("seed:0,", "seed:0,watts:Some(700),", 1);
        for (old, cause, is_ever_replaced) in [
            (newer.as_str(), "`runs.0.watts` is unknown", true),
            (&format!("{} /* mine */", text::print(&session).unwrap()), "a comment", true),
            ("my notes", "not a convscope session", true),
            ("(version: 2, news: [])", "version 2", false),
        ] {
            std::fs::write(&path, old).unwrap();
            let mut file = SessionFile::new(path.clone(), &session);
            let error = file.save(&session).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
            assert_eq!(std::fs::read_to_string(&path).unwrap(), old);
            assert_eq!(file.overwriting().save(&session).is_ok(), is_ever_replaced);
        }
        std::fs::write(&path, newer).unwrap();
        assert!(session.save(&path).unwrap_err().to_string().contains("watts"));
    }

    #[test]
    fn comment_lines_stay_and_a_note_is_not_taken_for_one() {
        let (folder, mut session) = (tempfile::tempdir().unwrap(), fixture());
        let path = folder.path().join("mine.ron");
        session.view_state.notes = "see https://example.org\n// and /* this */".into();
        let plain = text::print(&session).unwrap();
        std::fs::write(&path, plain.replacen('\n', "\r\n  // mine\r\n", 1)).unwrap();
        let mut file = SessionFile::new(path.clone(), &session);
        (0..2).for_each(|_| drop(file.save(&session).unwrap()));
        assert_eq!(std::fs::read_to_string(&path).unwrap(), format!("// mine\n{plain}"));
    }

    #[test]
    fn a_moved_folder_still_finds_its_picture_and_weights() {
        let root = tempfile::tempdir().unwrap();
        let [before, after] = ["before", "after"].map(|name| root.path().canonicalize().unwrap().join(name));
        std::fs::create_dir_all(before.join("runs")).unwrap();
        let in_folder = |folder: &Path| {
            let mut session = Session::default();
            session.view_state.picture.path = Some(folder.join("runs").join("cat.png"));
            session.view_state.picture.layer =
                Some(Weights::File { path: folder.join("net.safetensors"), layer: None, channel: 3 });
            session
        };
        in_folder(&before).save(&before.join("runs/a.ron")).unwrap();
        std::fs::rename(&before, &after).unwrap();
        assert!(!std::fs::read_to_string(after.join("runs/a.ron")).unwrap().contains("before"));
        assert_eq!(Session::open(&after.join("runs/a.ron")).unwrap(), in_folder(&after));
    }
}
