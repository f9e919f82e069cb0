//! Fills in one of the templates in `pages/`, escaping every text that goes into it.

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, HtmlEscape, Value, escape_formatter};
use sealmark_formats::terminal::printable_lines;
use serde::Serialize;

use crate::error::Result;

const BASE_STYLE: &str = include_str!("../../pages/base.css");

pub struct Template(Environment<'static>);

impl Template {
    /// `style` is the page's own CSS, which follows what all pages share.
    pub fn new(source: &'static str, style: &str) -> Result<Self> {
        let mut environment = Environment::new();
        environment.set_debug(false);
        environment.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
        environment.set_formatter(|output, state, value| match value.as_str() {
            Some(text) if !value.is_safe() => Ok(write!(output, "{}", HtmlEscape(&printable_lines(text)))?),
            _ => escape_formatter(output, state, value),
        });
        environment.add_global("style", Value::from_safe_string([BASE_STYLE, style].concat()));
        environment.add_template("page.html", source)?;
        Ok(Self(environment))
    }

    /// Gives the template markup of sealmark's own, which is not escaped.
    pub fn with_markup(mut self, name: &'static str, markup: String) -> Self {
        self.0.add_global(name, Value::from_safe_string(markup));
        self
    }

    pub fn render(&self, data: &impl Serialize) -> Result<String> {
        Ok(self.0.get_template("page.html")?.render(Serde(data))?)
    }
}
