//! Compiles the kernels as host C++ and links them with the stand-in driver into `libcuda.so`.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, io};

use walkdir::WalkDir;

const KERNEL_DIR: &str = "../../kernels";
const HEADERS: &str = "#include \"device.h\"\n#include \"parameters.h\"\n";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=native");
    println!("cargo::rerun-if-changed={KERNEL_DIR}");
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));

    let mut sources = vec![PathBuf::from("native/selftest.cu")];
    for entry in WalkDir::new(KERNEL_DIR).sort_by_file_name() {
        let path = entry?.into_path();
        sources.extend(Some(path).filter(|path| path.extension() == Some("cu".as_ref())));
    }
    let mut link = compiler();
    for source in sources {
        link.arg(compile_kernels(&source, &out)?);
    }
    let parts =
        ["capture", "driver", "driver_memory", "driver_streams", "memory", "scheduler", "streams"];
    link.args(parts.map(|name| format!("native/{name}.cpp")));
    link.args(["-shared", "-pthread", "-Wl,-z,defs,-soname,libcuda.so,-T,native/shared.ld", "-o"]);
    run(link.arg(out.join("libcuda.so")))?;
    let stub = ["native/stub.cpp", "-shared", "-Wl,-soname,libcuda.so.1", "-o"];
    run(compiler().args(stub).arg(out.join("stub.so"))).map(drop)
}

/// Compiles one `.cu` file with a registration for each of its kernels, and returns the object.
fn compile_kernels(source: &Path, out: &Path) -> io::Result<PathBuf> {
    // The unnamed namespace keeps files apart, as separate modules are on a GPU.
    let mut unit = format!("{HEADERS}namespace {{\n#include {source:?}\n");
    let preprocessed = run(compiler().args(["-E", "-P", "-x", "c++"]).arg(source))?;
    for declaration in preprocessed.split("__launch_bounds__").skip(1) {
        let (bounds, name) = bounds_and_name(declaration).expect("a kernel has parameters");
        unit +=
            &format!("EMULATOR_REGISTER({name}, {bounds}) EMULATOR_REGISTER_PARAMETER({name})\n");
    }
    unit += "}\n";

    let stem = out.join(source.file_name().expect("a source has a name"));
    let (unit_path, object) = (stem.with_extension("cpp"), stem.with_extension("kernels.o"));
    fs::write(&unit_path, unit)?;
    // The scheduler has its own handlers for these checks, so no sanitizer library is linked.
    run(compiler()
        .args(["-fsanitize=alignment,bounds", "-fno-sanitize-recover=all", "-fno-strict-aliasing"])
        .args(["-w", "-I.", "-Inative", "-c", "-o"])
        .args([&object, &unit_path]))?;
    Ok(object)
}

/// Splits `(bounds) name(…`.
fn bounds_and_name(declaration: &str) -> Option<(&str, &str)> {
    let mut depth = 0;
    let close = declaration.find(|c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        c == ')' && depth == 0
    })?;
    let (bounds, rest) = declaration.split_at(close + 1);
    Some((bounds, rest.split_once('(')?.0.trim()))
}

fn compiler() -> Command {
    let mut command =
        cc::Build::new().cpp(true).opt_level(2).debug(false).get_compiler().to_command();
    command.args(["-I", KERNEL_DIR]);
    // A fortified longjmp refuses to change stacks.
    command.args(["-std=c++17", "-g1", "-fPIC", "-fvisibility=hidden", "-U_FORTIFY_SOURCE"]);
    // A fuzzer brings Rust's AddressSanitizer, and GCC's cannot run beside it.
    command.arg("-fno-sanitize=address");
    command
}

fn run(command: &mut Command) -> io::Result<String> {
    let output = command.stderr(Stdio::inherit()).output().map_err(|error| {
        io::Error::other(format!("the emulator needs a C++17 compiler: {command:?}: {error}"))
    })?;
    assert!(output.status.success(), "failed: {command:?}");
    String::from_utf8(output.stdout).map_err(io::Error::other)
}
