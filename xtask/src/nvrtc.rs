//! NVIDIA's run-time compiler, which turns CUDA C++ into PTX with no toolkit.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::Path;
use std::ptr::null_mut;

use anyhow::{Result, ensure};
use libloading::Library;

type Program = *mut c_void;
type Strings = *const *const c_char;
type Create = unsafe extern "C" fn(
    *mut Program,
    *const c_char,
    *const c_char,
    c_int,
    Strings,
    Strings,
) -> u32;
type Compile = unsafe extern "C" fn(Program, c_int, Strings) -> u32;
type Destroy = unsafe extern "C" fn(*mut Program) -> u32;
type TextSize = unsafe extern "C" fn(Program, *mut usize) -> u32;
type CopyOutput = unsafe extern "C" fn(Program, *mut u8) -> u32;

/// The name by which a file is included, and its contents.
pub struct NamedFile {
    pub name: String,
    pub text: String,
}

pub struct Nvrtc(Library);

impl Nvrtc {
    pub fn load(path: &Path) -> Result<Self> {
        // SAFETY: loading NVRTC has no preconditions.
        Ok(Self(unsafe { Library::new(path) }?))
    }

    /// Compiles `source`, which may include `headers` by name, and prints any warnings.
    pub fn compile(
        &self,
        source: &NamedFile,
        headers: &[NamedFile],
        flags: &[&str],
    ) -> Result<String> {
        let (name, text) = (CString::new(&*source.name)?, CString::new(&*source.text)?);
        let header_names = StringArray::new(headers.iter().map(|header| &*header.name))?;
        let header_texts = StringArray::new(headers.iter().map(|header| &*header.text))?;
        let options = StringArray::new(flags.iter().copied())?;
        let mut program = null_mut();
        // SAFETY: the types are those of nvrtc.h, and every string and array outlives the calls.
        unsafe {
            let status = self.0.get::<Create>("nvrtcCreateProgram")?(
                &mut program,
                text.as_ptr(),
                name.as_ptr(),
                headers.len().try_into()?,
                header_texts.pointers.as_ptr(),
                header_names.pointers.as_ptr(),
            );
            ensure!(status == 0, "nvrtcCreateProgram failed with status {status}");
            let status = self.0.get::<Compile>("nvrtcCompileProgram")?(
                program,
                flags.len().try_into()?,
                options.pointers.as_ptr(),
            );
            eprint!("{}", self.text(program, "nvrtcGetProgramLog")?);
            ensure!(status == 0, "{} does not compile", source.name);
            let ptx = self.text(program, "nvrtcGetPTX");
            self.0.get::<Destroy>("nvrtcDestroyProgram")?(&mut program);
            ptx
        }
    }

    /// Calls one of the getters that come with a `…Size` twin.
    ///
    /// # Safety
    ///
    /// `program` is live, and `getter` has the type [`CopyOutput`].
    unsafe fn text(&self, program: Program, getter: &str) -> Result<String> {
        let mut size = 0;
        // SAFETY: the caller's promise; the buffer has the size that NVRTC asks for.
        unsafe {
            self.0.get::<TextSize>(&*format!("{getter}Size"))?(program, &mut size);
            let mut bytes = vec![0; size + 1];
            self.0.get::<CopyOutput>(getter)?(program, bytes.as_mut_ptr());
            Ok(CStr::from_bytes_until_nul(&bytes)?.to_str()?.to_owned())
        }
    }
}

/// A C array of C strings.
struct StringArray {
    pointers: Vec<*const c_char>,
    _strings: Vec<CString>,
}

impl StringArray {
    fn new<'a>(strings: impl Iterator<Item = &'a str>) -> Result<Self> {
        let strings = strings.map(CString::new).collect::<Result<Vec<_>, _>>()?;
        Ok(Self { pointers: strings.iter().map(|text| text.as_ptr()).collect(), _strings: strings })
    }
}
