//! The supervisor alone, for programs that embed the engines and do not serve as their own.

fn main() -> std::process::ExitCode {
    omac_engines::process::serve_if_asked();
    eprintln!("omac-supervisor is started by omac, not by hand. Run `omac --help`.");
    std::process::ExitCode::FAILURE
}
