fn main() -> std::process::ExitCode {
    convscope::main()
}
