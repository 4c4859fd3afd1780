//! Kernels, which their launchers declare as statics. Each device loads a module on first use,
//! since compiling them all takes the driver over a second on a cold cache.

use std::ffi::CString;
use std::marker::PhantomData;
use std::ptr::null_mut;
use std::sync::Mutex;

use cudarc::driver::sys::{CUfunction, CUfunction_attribute, CUmodule};
use gfsst_codec::pool::lock;
use gfsst_core::Result;

use super::call;
use super::device::{current_context, unavailable};

/// What a group can have on compute capability 7.5.
pub const LEAST_SHARED_LEN: usize = 64 << 10;

/// The PTX of one `.cu` file.
pub struct Module {
    ptx: &'static str,
    loaded: PerContext,
}

/// The [`Module`] of `NAME.cu`, in any folder of `kernels/`.
macro_rules! module {
    ($name:literal) => {
        $crate::driver::Module::new(include_str!(concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/ptx/",
            $name,
            ".ptx"
        )))
    };
}
pub(crate) use module;

impl Module {
    pub const fn new(ptx: &'static str) -> Self {
        Self { ptx, loaded: PerContext::new() }
    }

    fn handle(&self) -> Result<CUmodule> {
        self.loaded.get_or_load(|| {
            let (mut module, ptx) = (null_mut(), c_string(self.ptx));
            // SAFETY: the image is NUL-terminated PTX, and the other pointer is to a local.
            unsafe { call!(cuModuleLoadData(&mut module, ptx.as_ptr().cast())) }.map(|()| module)
        })
    }
}

/// A kernel whose one parameter is a `P`.
pub struct Kernel<P> {
    module: &'static Module,
    name: &'static str,
    pub(super) shared_len: usize,
    loaded: PerContext,
    params: PhantomData<fn(&P)>,
}

impl<P> Kernel<P> {
    pub const fn new(module: &'static Module, name: &'static str) -> Self {
        Self::with_shared(module, name, 0)
    }

    /// A kernel whose groups each get `shared_len` bytes of dynamic shared memory.
    pub const fn with_shared(
        module: &'static Module,
        name: &'static str,
        shared_len: usize,
    ) -> Self {
        assert!(shared_len <= LEAST_SHARED_LEN);
        Self { module, name, shared_len, loaded: PerContext::new(), params: PhantomData }
    }

    /// The kernel in the current context, where it may have `shared_limit` bytes. That never changes.
    pub(super) fn handle(&self, shared_limit: usize) -> Result<CUfunction> {
        self.loaded.get_or_load(|| self.load(shared_limit).map_err(unavailable))
    }

    fn load(&self, shared_limit: usize) -> Result<CUfunction> {
        let (module, name, mut function) = (self.module.handle()?, c_string(self.name), null_mut());
        // SAFETY: the module is loaded, the name is NUL-terminated, and the pointer is to a local.
        unsafe { call!(cuModuleGetFunction(&mut function, module, name.as_ptr())) }?;
        if shared_limit > 0 {
            let limit = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            // SAFETY: the function is loaded.
            unsafe { call!(cuFuncSetAttribute(function, limit, shared_limit as i32)) }?;
        }
        Ok(function)
    }
}

/// A handle for each context that has asked for one. Neither is ever freed.
struct PerContext(Mutex<Vec<(usize, usize)>>);

impl PerContext {
    const fn new() -> Self {
        Self(Mutex::new(Vec::new()))
    }

    fn get_or_load<T>(&self, load: impl FnOnce() -> Result<*mut T>) -> Result<*mut T> {
        let context = current_context()? as usize;
        let mut handles = lock(&self.0);
        if let Some(&(_, handle)) = handles.iter().find(|(owner, _)| *owner == context) {
            return Ok(handle as *mut T);
        }
        load().inspect(|&handle| handles.push((context, handle as usize)))
    }
}

fn c_string(text: &str) -> CString {
    CString::new(text).expect("PTX and kernel names hold no NUL")
}
