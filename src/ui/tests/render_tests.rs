use super::{click, enter, open_small, screenshot};

#[test]
#[ignore = "needs a Vulkan driver"]
fn each_algorithm_is_drawn_in_both_themes_and_sizes() {
    for (size, theme) in [([1280.0, 720.0], egui::Theme::Dark), ([1920.0, 1080.0], egui::Theme::Light)] {
        let mut window = open_small(size);
        window.ctx.set_theme(theme);
        assert!(screenshot(&mut window, &format!("cpu-{theme:?}"))[..3].iter().all(|&pixels| pixels > 30));
        click(&mut window, "Show recorded H100 runs");
        assert!(
            screenshot(&mut window, &format!("recording-{theme:?}"))[..3].iter().all(|&pixels| pixels > 30)
        );
        enter(&mut window, "Problem text", "conv 128x64x56x56 out=64 k=3 dtype=f16 layout=nhwc");
        let pixels = screenshot(&mut window, &format!("dense-{theme:?}"));
        assert!([3, 4, 5, 6, 7, 11].iter().all(|&algorithm| pixels[algorithm] > 30));
    }
}
