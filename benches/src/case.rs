//! A named check, which passes or fails on its own.

use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Result, anyhow};

pub struct Case<'a> {
    pub name: String,
    /// Whether the survey waits for each kernel as it is launched, so that a hang or a fault names
    /// its kernel at once. That spoils timings and hides races, so most cases go without.
    pub is_traced: bool,
    body: Box<dyn FnOnce() -> Result<()> + 'a>,
}

impl<'a> Case<'a> {
    pub fn new(name: impl Into<String>, body: impl FnOnce() -> Result<()> + 'a) -> Self {
        Self { name: name.into(), is_traced: false, body: Box::new(body) }
    }

    #[must_use]
    pub fn traced(self) -> Self {
        Self { is_traced: true, ..self }
    }

    /// A panic counts as a failure, so that the cases after this one still run.
    pub fn run(self) -> Result<()> {
        catch_unwind(AssertUnwindSafe(self.body)).unwrap_or_else(|payload| {
            let formatted = payload.downcast_ref::<String>().map(String::as_str);
            let message = formatted.or(payload.downcast_ref::<&str>().copied());
            Err(anyhow!("panicked: {}", message.unwrap_or("with no message")))
        })
    }
}
