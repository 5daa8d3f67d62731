use super::{click, open_small, screenshot};

#[test]
#[ignore = "needs a Vulkan driver"]
fn each_algorithm_is_drawn_in_both_themes_and_sizes() {
    for (size, theme) in [([1280.0, 720.0], egui::Theme::Dark), ([1920.0, 1080.0], egui::Theme::Light)] {
        let mut window = open_small(size);
        window.ctx.set_theme(theme);
        assert!(screenshot(&mut window, &format!("cpu-{theme:?}")).iter().all(|&pixels| pixels > 30));
        click(&mut window, "Show recorded H100 runs");
        assert!(screenshot(&mut window, &format!("recording-{theme:?}")).iter().all(|&pixels| pixels > 30));
    }
}
