use egui::Theme;
use egui_kittest::kittest::Queryable;

use super::*;
use crate::compute::algorithms::teaching::PRESETS;
use crate::show::ui::Command;

const OF_ONE_PROBLEM: [&str; 4] = ["Roofline", "Compare", "Traffic", "Tiles"];

/// Fails where a view has no colour, or where two of its texts overlap or one is cut off at the side.
pub fn look_at(window: &mut Window, name: &str, has_colour: bool) {
    window.remove_cursor();
    window.run_steps(3);
    let name =
        format!("{name}-{:?}-{}", window.ctx.theme(), window.ctx.content_rect().height()).to_lowercase();
    let (picture, view) =
        (screenshot(window, &name), window.state().view_rect * window.ctx.pixels_per_point());
    let is_coloured = |(x, y, pixel): &(u32, u32, &image::Rgba<u8>)| {
        view.contains(egui::pos2(*x as f32, *y as f32))
            && (pixel[0].abs_diff(pixel[2]) > 60 || pixel[1].abs_diff(pixel[2]) > 60)
    };
    assert!(!has_colour || picture.enumerate_pixels().filter(is_coloured).count() > 100, "{name}");

    let mut texts: Vec<(egui::Rect, &str)> = Vec::new();
    for clipped in &window.output().shapes {
        let egui::Shape::Text(text) = &clipped.shape else { continue };
        let (rect, clip) = (text.visual_bounding_rect(), clipped.clip_rect);
        if text.angle != 0.0
            || !clip.y_range().contains(rect.center().y)
            || !rect.is_positive()
            || text.galley.text().parse::<f64>().is_ok()
        {
            continue;
        }
        let (own, is_cut) = (text.galley.text(), !clip.x_range().expand(1.0).contains(rect.right()));
        let rect = rect.shrink(1.0).intersect(clip);
        let overlapped = texts.iter().find(|(other, _)| other.intersects(rect));
        assert!(!is_cut && overlapped.is_none(), "{name}: '{own}' is cut off, or overlaps {overlapped:?}");
        texts.push((rect, text.galley.text()));
    }
}

fn look_at_each(window: &mut Window, name: &str, views: &[&str], has_colour: bool) {
    for view in views {
        click_all(window, &[view]);
        look_at(window, &format!("{name}-{view}"), has_colour);
    }
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn every_view_is_drawn_clearly_in_both_themes_and_sizes() {
    for (size, theme) in [(SMALL, Theme::Dark), ([1920.0, 1080.0], Theme::Light)] {
        let mut window = made_small(open(on_cpu(), ConfigFolder::default(), size, 1.0));
        window.ctx.set_theme(theme);
        look_at_each(&mut window, "empty", &["Sweep"], false);
        click(&mut window, "Run the sweep");
        look_at(&mut window, "busy", false);
        look_at_each(&mut window, "cpu", &view_titles()[..7], true);
        click_all(&mut window, &["Wavelets", "Mute HH"]);
        look_at(&mut window, "muted", true);

        click_all(&mut window, &["Roofline", "Another card", "NVIDIA H100 80GB HBM3"]);
        set_problem(&mut window, "wtconv 4096x4096x512x512");
        look_at_each(&mut window, "failed", &OF_ONE_PROBLEM, false);
        set_problem(&mut window, "wtconv 2x8x32x32 levels=2");
        click_all(&mut window, &["Show recorded H100 runs"]);
        set_problem(&mut window, "wtconv 64x96x56x56 levels=5");
        click_all(&mut window, &["Traffic", "synthesis"]);
        look_at(&mut window, "switch", true);
        click_all(&mut window, &["synthesis", "Select wt-onepass"]);
        look_at_each(&mut window, "wtconv", &OF_ONE_PROBLEM, true);
        set_problem(&mut window, "conv 128x64x56x56 out=64 k=3 dtype=f16 layout=nhwc");
        click_all(&mut window, &["Select im2win", "Roofline", "Another card", "No other card"]);
        look_at_each(&mut window, "dense", &OF_ONE_PROBLEM, true);
        click_all(&mut window, &["Select winograd-f4", "Numbers"]);
        look_at(&mut window, "numbers", true);
        set_problem(&mut window, "convt 128x128x16x16 out=64 k=4 stride=2 pad=1 layout=nhwc");
        click_all(&mut window, &["Select split-knit", "Whole"]);
        look_at(&mut window, "phases", true);
        set_problem(&mut window, "conv 8x3x224x224 out=64 k=7 stride=2 pad=3");
        click_all(&mut window, &["Select im2col", "By hand", "»", "»", "Next"]);
        look_at(&mut window, "cut", true);
        set_problem(&mut window, "wtconv 64x96x56x56 levels=5");
        click_all(&mut window, &["Select wt-reference", "By hand", "»", "»", "Next"]);
        look_at(&mut window, "miniature", true);

        set_problem(&mut window, "conv 1x256x56x56 out=256 k=3 pad=1 layout=nhwc");
        click_all(&mut window, &["Sweep", "Second field", "layout"]);
        enter(&mut window, "Values", "1, 32");
        click_all(&mut window, &["Show what is recorded"]);
        look_at(&mut window, "map", true);
        click_all(&mut window, &["Papers", "winograd"]);
        window.get_by_label_contains("Error of F(4×4) over direct's").click();
        look_at(&mut window, "papers", true);
    }
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn every_step_of_every_example_is_drawn_clearly_on_a_projector() {
    let mut window = open_small();
    click_all(&mut window, &["Live", "Presets", PRESETS[2].name]);
    look_at(&mut window, "example", true);
    window.key_press(Key::F11);
    settle(&mut window);
    // A real screen keeps its pixels, and so has fewer points.
    window.set_size(egui::Vec2::from(SMALL) / window.ctx.zoom_factor());
    for (number, preset) in PRESETS.iter().enumerate() {
        click_all(&mut window, &["Examples", preset.name]);
        let count = teaching_tests::step(&window)[1];
        for step in (0..count).filter(|&step| step < 9 || step + 4 >= count) {
            window.ctx.set_theme(if step % 2 == 0 { Theme::Dark } else { Theme::Light });
            while teaching_tests::step(&window)[0] <= step {
                window.key_press(Key::PageDown);
                window.run_steps(2);
            }
            look_at(&mut window, &format!("example-{number}-{step:02}"), false);
        }
    }
    set_presented_problem(&mut window, "wtconv 2x8x32x32 levels=2");
    for (key, view) in [Key::Num1, Key::Num2, Key::Num3, Key::Num4, Key::Num5].into_iter().zip(view_titles())
    {
        press(&mut window, key);
        settle(&mut window);
        look_at(&mut window, &format!("presented-{view}"), true);
    }
}

fn set_presented_problem(window: &mut Window, text: &str) {
    let context = window.ctx.clone();
    window.state_mut().execute(&context, [Command::SetProblem(text.parse().unwrap()), Command::Run]);
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn the_wavelet_workbench_is_drawn_clearly() {
    for (size, theme) in [(SMALL, Theme::Dark), ([1920.0, 1080.0], Theme::Light)] {
        let (mut window, folder) =
            (made_small(open(on_cpu(), ConfigFolder::default(), size, 1.0)), tempfile::tempdir().unwrap());
        window.ctx.set_theme(theme);
        click_all(&mut window, &["Wavelets", "coffee", "Family", "Biorthogonal", "Filters"]);
        look_at(&mut window, "filters", true);
        click_all(
            &mut window,
            &["Add noise", "Details", "BayesShrink", "Pin as A", "Family", "Haar", "Curve"],
        );
        wait_until(&mut window, |window| window.query_all_by_label_contains(" at 50%").count() == 2);
        look_at(&mut window, "curve", true);
        click_all(&mut window, &["Curve", "Actual size"]);
        click_all(&mut window, &["Zoom in"; 6]);
        look_at(&mut window, "pixels", true);
        click_all(
            &mut window,
            &["Unpin", "Fit", "camera", "Add noise", "Details", "One for each level", "Ranking"],
        );
        wait_until(&mut window, |window| window.query_by_label_contains("Rank 12: ").is_some());
        look_at(&mut window, "ranking", true);
        click_all(&mut window, &["Ranking", "Actual size", "Zoom in"]);
        for (name, pane) in [("coefficient", "Pane cV2"), ("layer", "Pane Output")] {
            window.hover_at(point(&window, pane));
            settle(&mut window);
            screenshot(&mut window, &format!("pointed-{name}-{theme:?}").to_lowercase());
            click_all(&mut window, &["WTConv layer"]);
        }
        look_at(&mut window, "layer", true);

        super::wavelet_tests::write_dim_stack(&folder.path().join("stack.tif"));
        drop_file(&mut window, &folder.path().join("stack.tif"));
        click_all(&mut window, &["Wavelet transform", "Panes", "Picture"]);
        enter(&mut window, "Page", "2");
        settle(&mut window);
        look_at(&mut window, "dim", false);
        let (picture, pane) = (window.render().unwrap(), window.get_by_label("Pane Picture").rect());
        let greys = [0.25, 0.75].map(|down| {
            picture[(pane.center().x as u32, pane.lerp_inside(egui::vec2(0.0, down)).y as u32)][0]
        });
        assert!(greys[0].abs_diff(64) < 4 && greys[1].abs_diff(191) < 4, "{greys:?}");
    }
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn models_pairs_and_searches_are_drawn_clearly() {
    for (size, theme) in [(SMALL, Theme::Dark), ([1920.0, 1080.0], Theme::Light)] {
        let mut window = made_small(open(on_cpu(), ConfigFolder::default(), size, 1.0));
        window.ctx.set_theme(theme);
        look_at_each(&mut window, "empty", &["Model", "Diff"], false);
        search(&mut window, "cv5 f16");
        screenshot(&mut window, &format!("search-{theme:?}").to_lowercase());
        click_all(&mut window, &[&format!("Found cudnn on {CV5}"), "Pin as A", "Select im2win"]);
        look_at_each(&mut window, "pinned", &["Compare", "Roofline"], true);
        click_all(&mut window, &["Side by side", "Beside Traffic"]);
        look_at(&mut window, "beside", true);
        click_all(&mut window, &["Side by side", "This view for A and B"]);
        look_at_each(&mut window, "pair", &["Roofline", "Tiles", "Traffic"], true);
        click_all(&mut window, &["Side by side", "One view", "Unpin", "Compare", "Keep these runs"]);

        click_all(&mut window, &["Model", "Add a suite", "resnet50"]);
        look_at(&mut window, "unmeasured", false);
        click_all(
            &mut window,
            &["Add a suite", "im2win", "Layout of the suite", "nhwc", "Type of the suite", "f16"],
        );
        click_all(&mut window, &["Another card", "A100 SXM 80GB", "Layer cv4"]);
        look_at_each(&mut window, "model", &["Model", "Totals", "Roofline"], true);
        click_all(&mut window, &["Another card", "Type its ceilings…"]);
        look_at(&mut window, "typed", true);
        click_all(&mut window, &["Another card", "No other card", "Diff", "Choose the old session…"]);
        enter_path(
            &mut window,
            Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/sessions/version-1.ron")),
        );
        window.key_press(Key::ArrowDown);
        look_at_each(&mut window, "sessions", &["Diff"], true);

        click_all(&mut window, &["Unpin", "Roofline", "Live", "Back to this machine"]);
        set_problem(&mut window, "wtconv 2x8x32x32 levels=2");
        look_at_each(&mut window, "kept", &["Compare", "Roofline"], true);
    }
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn nothing_covers_anything_on_a_projector_with_large_text() {
    let mut window = open_small();
    window.ctx.set_theme(Theme::Dark);
    click_all(&mut window, &["Sweep", "Run the sweep", "Model", "Add a suite", "im2win"]);
    search(&mut window, "cv5 f16 nhwc im2win");
    window.key_press(Key::Enter);
    (0..5).for_each(|_| press(&mut window, Key::Plus));
    // The harness keeps its size in points, where a real window keeps it in pixels.
    window.set_size(egui::Vec2::from(SMALL) / window.ctx.zoom_factor());
    settle(&mut window);
    look_at_each(&mut window, "large", &view_titles(), false);
    click_all(&mut window, &["Roofline", "Right panel", "Pin as A", "im2col, measured"]);
    look_at_each(&mut window, "large-right", &["Wavelets", "Model", "Compare", "Traffic", "Roofline"], false);
    click_all(&mut window, &["Side by side", "Beside Traffic"]);
    look_at(&mut window, "large-beside", false);
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn the_manuals_pictures_are_drawn_from_the_recording() {
    let mut window = made_small(open(on_cpu(), ConfigFolder::default(), [1440.0, 860.0], 1.5));
    window.ctx.set_theme(Theme::Dark);
    click_all(&mut window, &["Wavelets", "Family", "Symlets", "Add noise", "Details", "BayesShrink"]);
    look_at(&mut window, "manual-wavelets", true);
    click_all(&mut window, &["Roofline", "Show recorded H100 runs"]);
    set_problem(&mut window, "wtconv 64x96x56x56 levels=5");
    click_all(&mut window, &["Clear trail"]);
    look_at(&mut window, "manual-roofline", true);
    click_all(&mut window, &["Select wt-fused"]);
    look_at_each(&mut window, "manual", &["Traffic"], true);
    set_problem(&mut window, "wtconv 8x64x256x256 levels=3");
    click_all(&mut window, &["Sweep", "Swept field", "levels"]);
    enter(&mut window, "Values", "1, 3, 5");
    click_all(&mut window, &["Show what is recorded"]);
    look_at(&mut window, "manual-sweep", true);
    set_problem(&mut window, "conv 32x128x56x56 out=256 k=3 pad=1 layout=nhwc");
    click_all(&mut window, &["Select winograd-f4", "Compare", "Use cudnn as the baseline"]);
    look_at_each(&mut window, "manual", &["Compare", "Tiles"], true);
    click_all(
        &mut window,
        &["Model", "Add a suite", "im2win", "Layout of the suite", "nhwc", "Type of the suite", "f16"],
    );
    click_all(&mut window, &["Another card", "A100 SXM 80GB", "Layer cv4"]);
    look_at(&mut window, "manual-model", true);
    click_all(
        &mut window,
        &[
            "Another card", "No other card", "Layer cv5", "Roofline", "Clear trail", "Pin as A",
            "Select im2win",
        ],
    );
    click_all(&mut window, &["Side by side", "Beside Traffic"]);
    look_at(&mut window, "manual-side-by-side", true);
    click_all(&mut window, &["Side by side", "One view", "Presets", "Split-knit, transposed"]);
    click_all(&mut window, &["»", "»", "»", "Next"]);
    look_at(&mut window, "manual-by-hand", true);
    if let Some(folder) = std::env::var_os("CONVSCOPE_SCREENSHOTS") {
        let path = Path::new(&folder).join("manual-winograd.gif");
        _ = std::fs::remove_file(&path);
        click_all(&mut window, &["Examples", "Winograd F(2×2, 3×3)", "Export", "An animation…"]);
        enter_path(&mut window, &path);
    }
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn a_view_is_saved_as_a_picture() {
    let (mut window, folder) = (open_small(), tempfile::tempdir().unwrap());
    click_all(&mut window, &["Tiles", "File", "Save the view as a picture…"]);
    enter_path(&mut window, &folder.path().join("tiles.png"));
    let (picture, view) =
        (image::open(folder.path().join("tiles.png")).unwrap().to_rgb8(), window.state().view_rect);
    assert!((picture.width() as f32 - view.width()).abs() <= 1.0);
    assert!(std::collections::HashSet::<_>::from_iter(picture.pixels()).len() > 20);
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn a_diagnosed_run_is_drawn_clearly() {
    for (size, theme) in [(SMALL, Theme::Dark), ([1920.0, 1080.0], Theme::Light)] {
        let mut window = made_small(open(on_cpu(), ConfigFolder::default(), size, 1.0));
        window.ctx.set_theme(theme);
        finding_tests::on_recorded(&mut window, finding_tests::OPENING_PROBLEM, "wt-fused");
        look_at_each(&mut window, "manual", &["Timeline"], true);
        click_all(&mut window, &["Select wt-onepass"]);
        look_at(&mut window, "one-step", true);
        look_at_each(&mut window, "blocks", &["Tiles", "Replay"], false);
        window.key_press(Key::Home);
        (0..70).for_each(|_| window.key_press(Key::PageDown));
        look_at_each(&mut window, "blocks", &["By time"], true);
        finding_tests::go_to_the_line(&mut window);
        // The window covers other texts, so there is only its picture to look at.
        window.remove_cursor();
        window.run_steps(3);
        screenshot(&mut window, &format!("manual-source-{theme:?}"));
        window.key_press(Key::Escape);
        set_problem(&mut window, "conv 24x256x56x56 out=256 k=3 pad=1 layout=nhwc");
        click_all(&mut window, &["Select winograd-f4", "By SM"]);
        look_at(&mut window, "manual-replay", true);
    }
}
