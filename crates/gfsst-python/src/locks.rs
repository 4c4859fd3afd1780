//! State that threads share, in forms that a fork cannot leave locked.
//!
//! Python forks only while it holds the GIL. So what is touched only under the GIL is whole in the
//! child, whatever the parent's other threads were doing.

use std::sync::{Mutex, PoisonError};

use gfsst_codec::pool::lock;
use gfsst_core::Result;
use pyo3::prelude::*;

use crate::call::run;

/// A value that is used only while the GIL is held, so its lock is never waited for.
pub struct UnderGil<T>(Mutex<T>);

impl<T> UnderGil<T> {
    pub fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    /// `work` is `Send`, so it cannot hold the token that releasing the GIL takes.
    pub fn with<R>(&self, _: Python, work: impl FnOnce(&mut T) -> R + Send) -> R {
        work(&mut lock(&self.0))
    }
}

/// A value that is reached only through `&mut`, so that a Python object may hold it even if it is not
/// `Sync`. Its lock is never taken.
pub struct Exclusive<T>(Mutex<T>);

impl<T> Exclusive<T> {
    pub fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    pub fn get(&mut self) -> &mut T {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Lends each call a context that no other is using, so that no lock is held while it works.
pub struct Lender<T> {
    /// A context has tens of kilobytes, which must not be moved for each call.
    idle: UnderGil<Vec<Box<T>>>,
}

impl<T: Send> Lender<T> {
    pub fn new(first: T) -> Self {
        Self { idle: UnderGil::new(vec![Box::new(first)]) }
    }

    /// Runs `work` on an idle context, or on one from `make` if all are in use.
    pub fn lend<R>(
        &self,
        py: Python,
        make: impl FnOnce() -> Result<T> + Send,
        work: impl FnOnce(&mut T) -> PyResult<R>,
    ) -> PyResult<R> {
        let mut context =
            self.idle.with(py, Vec::pop).map_or_else(|| run(py, || make().map(Box::new)), Ok)?;
        let result = work(&mut context);
        self.idle.with(py, |idle| idle.push(context));
        result
    }
}
