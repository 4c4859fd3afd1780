//! Refreshes the tables of docs/performance.md by running the commands that stand above them.

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

const PAGE: &str = "docs/performance.md";
const START: &str = "<!-- figures -->\n";
const END: &str = "<!-- end -->";

pub fn refresh(sh: &Shell) -> Result<()> {
    let page = rewrite(&sh.read_file(PAGE)?, |command| {
        eprintln!("$ {command}");
        Ok(cmd!(sh, "sh -uc {command}").read()?)
    })?;
    Ok(sh.write_file(PAGE, page)?)
}

/// Puts the last table that each command prints between the markers that follow the command.
fn rewrite(mut rest: &str, mut run: impl FnMut(&str) -> Result<String>) -> Result<String> {
    let mut page = String::new();
    while let Some((before, after)) = rest.split_once(START) {
        let command = before.lines().rfind(|line| line.starts_with("cargo "));
        let output = run(command.context("no command stands above a table")?)?;
        let table = output.split("\n\n").filter(|paragraph| paragraph.starts_with('|')).last();
        page +=
            &format!("{before}{START}{}\n{END}", table.context("no table was printed")?.trim_end());
        rest = after.split_once(END).context("a table has no end marker")?.1;
    }
    Ok(page + rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replaces_only_what_is_between_the_markers() {
        let page = |table| format!("cargo a\ncargo b\n{START}{table}\n{END}\nafter\n");
        let run = |command: &str| Ok(format!("title\n\n| first |\n\n| {command} |\n\nnote"));
        assert_eq!(rewrite(&page("| old |"), run).unwrap(), page("| cargo b |"));
    }
}
