//! Every colour, face and spacing of the window.

use std::sync::Arc;

use egui::{
    Color32, Context, FontData, FontDefinitions, FontFamily, FontId, Frame, Margin, Stroke, Style, TextStyle,
    Theme, Ui, vec2,
};

pub const ROW_HEIGHT: f32 = 24.0;
pub const PADDING: i8 = 12;
const STRONG_FACE: &str = "strong";

pub struct Palette {
    /// Behind a view, and inside text fields.
    pub canvas: Color32,
    pub panel: Color32,
    pub control: Color32,
    pub hovered: Color32,
    pub line: Color32,
    pub strong_text: Color32,
    pub text: Color32,
    pub weak_text: Color32,
    pub accent: Color32,
    pub on_accent: Color32,
    pub selected: Color32,
    pub warning: Color32,
    pub error: Color32,
    /// After Okabe and Ito, whose colours stay apart for colour-blind readers.
    pub series: [Color32; 12],
}

pub const DARK: Palette = Palette {
    canvas: rgb(0x0b0d0f),
    panel: rgb(0x131619),
    control: rgb(0x20252a),
    hovered: rgb(0x2e353c),
    line: rgb(0x262b31),
    strong_text: rgb(0xf2f4f6),
    text: rgb(0xc3c9d0),
    weak_text: rgb(0x868f99),
    accent: rgb(0x3673f0),
    on_accent: rgb(0xffffff),
    selected: rgb(0x1b2f55),
    warning: rgb(0xf0b44c),
    error: rgb(0xff7a70),
    series: [
        rgb(0xe69f00),
        rgb(0x56b4e9),
        rgb(0x1fc795),
        rgb(0xdd8ab8),
        rgb(0xf0e442),
        rgb(0xf0742a),
        rgb(0x9d8cff),
        rgb(0x4fe0e0),
        rgb(0xc9a27e),
        rgb(0x9fb0c3),
        rgb(0xff6b8b),
        rgb(0x8fd130),
    ],
};

pub const LIGHT: Palette = Palette {
    canvas: rgb(0xffffff),
    panel: rgb(0xf6f7f9),
    control: rgb(0xe6e9ed),
    hovered: rgb(0xd6dbe1),
    line: rgb(0xdde1e6),
    strong_text: rgb(0x101418),
    text: rgb(0x353c45),
    weak_text: rgb(0x656e79),
    accent: rgb(0x2461dc),
    on_accent: rgb(0xffffff),
    selected: rgb(0xd7e4fc),
    warning: rgb(0x96600a),
    error: rgb(0xc22f26),
    series: [
        rgb(0xb87700),
        rgb(0x0072b2),
        rgb(0x008a64),
        rgb(0xb5568c),
        rgb(0x857c00),
        rgb(0xd55e00),
        rgb(0x6450d6),
        rgb(0x00858f),
        rgb(0x8c5e34),
        rgb(0x596b80),
        rgb(0xd01f52),
        rgb(0x4e8a00),
    ],
};

const fn rgb(hex: u32) -> Color32 {
    let [_, red, green, blue] = hex.to_be_bytes();
    Color32::from_rgb(red, green, blue)
}

pub fn palette(ui: &Ui) -> &'static Palette {
    if ui.visuals().dark_mode { &DARK } else { &LIGHT }
}

pub fn strong_font(size: f32) -> FontId {
    FontId::new(size, FontFamily::Name(STRONG_FACE.into()))
}

pub fn small_font() -> FontId {
    FontId::proportional(11.5)
}

pub fn panel(ui: &Ui) -> Frame {
    Frame::new().fill(palette(ui).panel).inner_margin(PADDING)
}

pub fn bar(ui: &Ui) -> Frame {
    panel(ui).inner_margin(Margin::symmetric(PADDING, 6))
}

pub fn view(ui: &Ui) -> Frame {
    panel(ui).fill(palette(ui).canvas)
}

pub fn install(context: &Context) {
    let mut fonts = FontDefinitions::default();
    let fallbacks = fonts.families[&FontFamily::Proportional].clone();
    let faces: [(&str, FontFamily, &[u8]); 2] = [
        ("Inter", FontFamily::Proportional, include_bytes!("../../assets/fonts/Inter-Regular.otf")),
        ("Inter SemiBold", strong_font(1.0).family, include_bytes!("../../assets/fonts/Inter-SemiBold.otf")),
    ];
    for (name, family, bytes) in faces {
        fonts.font_data.insert(name.into(), Arc::new(FontData::from_static(bytes)));
        fonts.families.insert(family, [vec![name.into()], fallbacks.clone()].concat());
    }
    context.set_fonts(fonts);
    context.style_mut_of(Theme::Dark, |style| apply(style, &DARK));
    context.style_mut_of(Theme::Light, |style| apply(style, &LIGHT));
}

fn apply(style: &mut Style, palette: &Palette) {
    style.text_styles.extend([
        (TextStyle::Small, small_font()),
        (TextStyle::Body, FontId::proportional(12.5)),
        (TextStyle::Button, FontId::proportional(12.5)),
        (TextStyle::Monospace, FontId::monospace(11.5)),
        (TextStyle::Heading, strong_font(16.0)),
    ]);
    style.interaction.selectable_labels = false;
    let spacing = &mut style.spacing;
    spacing.item_spacing = vec2(8.0, 6.0);
    spacing.button_padding = vec2(8.0, 3.0);
    spacing.interact_size.y = 22.0;
    spacing.icon_spacing = 6.0;
    spacing.menu_margin = Margin::same(8);
    spacing.tooltip_width = 360.0;

    let visuals = &mut style.visuals;
    (visuals.panel_fill, visuals.window_fill) = (palette.panel, palette.panel);
    (visuals.extreme_bg_color, visuals.faint_bg_color) = (palette.canvas, palette.panel);
    (visuals.warn_fg_color, visuals.error_fg_color) = (palette.warning, palette.error);
    visuals.weak_text_color = Some(palette.weak_text);
    visuals.hyperlink_color = palette.accent;
    visuals.window_stroke = Stroke::new(1.0, palette.hovered);
    visuals.selection.bg_fill = palette.selected;
    visuals.selection.stroke = Stroke::new(1.0, palette.strong_text);
    let widgets = &mut visuals.widgets;
    for (widget, fill, text) in [
        (&mut widgets.noninteractive, palette.panel, palette.text),
        (&mut widgets.inactive, palette.control, palette.text),
        (&mut widgets.hovered, palette.hovered, palette.strong_text),
        (&mut widgets.active, palette.hovered, palette.strong_text),
        (&mut widgets.open, palette.hovered, palette.strong_text),
    ] {
        (widget.bg_fill, widget.weak_bg_fill) = (fill, fill);
        (widget.bg_stroke, widget.fg_stroke) = (Stroke::NONE, Stroke::new(1.2, text));
        (widget.corner_radius, widget.expansion) = (4.into(), 0.0);
    }
    widgets.noninteractive.bg_stroke = Stroke::new(1.0, palette.line);
}
