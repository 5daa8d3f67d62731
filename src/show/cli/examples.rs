//! What `--help` shows below the flags.

pub const PROGRAM: &str = r#"Examples:
  convscope
  convscope run "wtconv 64x96x56x56 levels=5" --dtype f32,f16 --save stage1.ron
  convscope run --suite wtconv --algo wt-onepass --pass train --tune
  convscope import model.onnx
  convscope explain "wtconv 8x64x256x256 levels=3"
  convscope wavelet photo.jpg --wavelet db2 --levels 3 --out mosaic.png"#;

pub const RUN: &str = r#"Examples:
  convscope run "wtconv 64x96x56x56 levels=5" --dtype f32,f16 --save stage1.ron
  convscope run "nn.Conv2d(64, 64, 3, padding=1) 8x64x56x56" --algo im2win
  convscope run --suite convnext-t --suite wtconvnext-t --pass forward,train
  convscope run --suite model.onnx --batch 32 --save model.ron --resume
  convscope run --suite vgg-e --worker "ssh gpu1 convscope worker""#;

pub const NEW: &str = r#"Examples:
  convscope new mine.cu --for "conv 32x64x56x56 out=64 k=3 pad=1"
  convscope run "conv 32x64x56x56 out=64 k=3 pad=1" --algo mine.cu --algo torch --algo cudnn"#;

pub const EXPLAIN: &str = r#"Examples:
  convscope explain "wtconv 8x64x256x256 levels=3"
  convscope explain --suite resnet50 --dtype f16 --device a100
  convscope explain --suite model.onnx --ceilings "dram=2TB/s f32=20TFLOP/s tensor=300TFLOP/s"
  convscope explain "MIOpenDriver convfp16 -n 8 -c 64 -H 56 -W 56 -k 64 -F 1""#;

pub const APPLY: &str = r#"Examples:
  convscope apply "wtconv 1x3x224x224" --algo wt-fused --tensors in.safetensors --out out.safetensors
  convscope apply "conv 1x64x56x56 out=64 k=3 pad=1" --algo im2win --prefix layer1.0.conv2 \
    --tensors resnet50.safetensors --tensors input.safetensors --out out.safetensors"#;

pub const WAVELET: &str = "Examples:
  convscope wavelet photo.jpg --wavelet db2 --levels 3 --out mosaic.png
  convscope wavelet scan.tif --mode periodization --out bands.safetensors
  convscope wavelet noisy.png --wavelet sym4 --levels 3 --threshold bayes --shrink soft --reconstruction clean.png
  convscope wavelet photo.jpg --wavelet bior4.4 --levels 5 --keep 2 --reference photo.jpg";

pub const IMPORT: &str = "Examples:
  convscope import model.onnx
  convscope import model.onnx --batch 32 --format csv
  convscope import model.onnx --input-shape images=1x3x640x640";

pub const SHOW: &str = "Examples:
  convscope show stage1.ron
  convscope show stage1.ron --format csv > stage1.csv";

pub const DIFF: &str = "Examples:
  convscope diff before.ron after.ron
  convscope diff main.ron branch.ron --fail-if-slower 5";

pub const EXPORT: &str = "Examples:
  convscope export resnet.ron --out report.html
  convscope export stage1.ron --chart traffic --out traffic.svg
  convscope export stage1.ron --out runs.md";

pub const PAPERS: &str = "Examples:
  convscope papers
  convscope papers winograd --layers
  convscope papers wtconv --measure --save mine.ron
  convscope papers --from mine.ron --format csv";

pub const DOCTOR: &str = "Examples:
  convscope doctor
  convscope doctor --measure --format json";

pub const KERNELS: &str = "Examples:
  convscope kernels my-kernels
  convscope --kernels my-kernels";

pub const COMPLETIONS: &str = "Examples:
  convscope completions bash > ~/.local/share/bash-completion/completions/convscope
  convscope completions fish > ~/.config/fish/completions/convscope.fish";

pub const WORKER: &str = r#"Examples:
  convscope --worker "srun -n1 --gres=gpu:1 convscope worker"
  echo '{"Open":{"device":"Cpu"}}' | convscope worker"#;
