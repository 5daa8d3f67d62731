//! The window's modules form no ring, and nothing but the list of views knows which views there are.

use egui::Ui;

use super::*;
use crate::show::ui::state::{State, Subject};
use crate::show::ui::view::{About, View};
use crate::show::ui::{Command, views};

/// A module may import only those before it.
const ORDER: [&str; 21] = [
    "background", "theme", "widgets", "presentation", "canvas", "plot", "table", "side_panels", "state",
    "command", "files", "controller", "view", "panels", "tabs", "search", "device_menu", "menus", "bars",
    "views", "app",
];
/// Views and panels act only through commands.
const FORBIDDEN_TO_VIEWS: [&str; 3] = ["files", "controller", "tabs"];

/// Each file's path under `ui/`, without its ending, and its text.
fn sources() -> Vec<(String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/show/ui");
    let pattern = glob::Pattern::escape(root.to_str().unwrap()) + "/**/*.rs";
    let source = |path: PathBuf| {
        let name = path.strip_prefix(&root).unwrap().with_extension("");
        (name.to_str().unwrap().replace('\\', "/"), std::fs::read_to_string(&path).unwrap())
    };
    let all = glob::glob(&pattern).unwrap().flatten().map(source);
    all.filter(|(path, _)| !path.contains("tests") && path != "mod").collect()
}

/// The children of `ui` that a file names, whether by `crate::show::ui::` or by a chain of `super::`.
fn imports(path: &str, text: &str) -> Vec<String> {
    let up_to_ui = "super::".repeat(path.trim_end_matches("/mod").split('/').count());
    let text = text.replace(&up_to_ui, "show::ui::");
    let first_word = |item: &str| {
        let word = item.trim().split(|letter: char| !letter.is_alphanumeric() && letter != '_').next();
        word.unwrap().to_lowercase()
    };
    let items = text.split("show::ui::").skip(1).flat_map(|rest| match rest.strip_prefix('{') {
        Some(list) => list.split(';').next().unwrap().split(',').collect(),
        None => vec![rest],
    });
    items.map(first_word).filter(|word| ORDER.contains(&word.as_str())).collect()
}

#[test]
fn no_module_imports_a_later_one() {
    assert_eq!(imports("state/mod", "use super::{Command, views::all};"), ["command", "views"]);
    assert_eq!(imports("files/dialogs", "use super::app; use crate::show::ui::view::View;"), ["view"]);
    let rank = |module: &str| ORDER.iter().position(|other| *other == module);
    for (path, text) in sources() {
        let module = path.split('/').next().unwrap();
        assert!(rank(module).is_some(), "{module} has no place in the order");
        for import in imports(&path, &text) {
            let bypasses_commands =
                ["views", "panels"].contains(&module) && FORBIDDEN_TO_VIEWS.contains(&import.as_str());
            assert!(rank(&import) <= rank(module) && !bypasses_commands, "{path} imports {import}");
        }
    }
}

#[test]
fn only_its_own_module_and_the_list_name_a_view() {
    for (path, text) in sources().into_iter().filter(|(path, _)| path != "views/mod") {
        for About { id, title, .. } in views::all().iter().map(|view| view.about()) {
            let is_named =
                [format!("\"{id}\""), format!("{title}View")].iter().any(|name| text.contains(name));
            assert!(!is_named || path.starts_with(&format!("views/{id}")), "{path} names the view {id}");
        }
    }
}

#[test]
fn a_view_that_is_only_listed_gets_its_tab_its_shortcut_its_panels_and_its_place_in_a_session() {
    use egui_kittest::kittest::Queryable;

    struct Counter(usize);
    impl View for Counter {
        fn about(&self) -> About {
            About { id: "counter", title: "Counter", summary: "", subjects: &[Subject::Problem] }
        }

        fn show(&mut self, ui: &mut Ui, state: &State, _: &mut Vec<Command>) {
            self.0 += usize::from(ui.button("Count").clicked());
            ui.label(format!("{} on {}", self.0, state.problem));
        }
    }

    let mut window = open_small();
    window.state_mut().tabs.views.insert(1, Box::new(Counter(0)));
    window.run_steps(2);
    click_all(&mut window, &["Counter", "Count", "Roofline"]);
    press(&mut window, Key::Num2);
    window.get_by_label("1 on wtconv 2x8x32x32 levels=2");
    window.get_by_label("Problem text");
    assert_eq!(session(&window).view_state.view, "counter");
}

#[test]
fn the_view_names_that_sessions_store_open_their_views() {
    let (mut window, folder) = (open_small(), tempfile::tempdir().unwrap());
    let mut saved = session(&window);
    window.state_mut().state.is_unsaved = false;
    for (stored, title) in [
        ("compare", "Compare"),
        ("traffic", "Traffic"),
        ("tiles", "Tiles"),
        ("roofline", "Roofline"),
        ("wavelets", "Wavelets"),
        ("sweep", "Sweep"),
        ("papers", "Papers"),
        ("of-a-later-release", "Roofline"),
    ] {
        let path = folder.path().join(format!("{stored}.ron"));
        saved.view_state.view = stored.into();
        saved.save(&path).unwrap();
        drop_file(&mut window, &path);
        let App { tabs, state, .. } = window.state();
        assert_eq!(tabs.shown(state).about().title, title);
    }
}
