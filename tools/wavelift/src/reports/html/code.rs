//! One function on a page: its IR and its assembly, linked line to line.

use super::origins::{Origins, time_mark};
use super::{cfg, class_of, escaped, plot};
use crate::reports::listing::Listing;
use crate::reports::occupancy::Occupancy;
use crate::reports::{Build, FunctionRegisters, FunctionReport, Unnamed, Value};
use crate::source::Source;
use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use wavelift_mir::{FuncId, SourceLoc};

pub(super) struct View<'v> {
    build: &'v Build<'v>,
    /// The source and the function in it, unless the build is only an object.
    origin: Option<(&'v Source<'v>, FuncId)>,
    values: &'v [Value],
    listing: Listing,
    pressure: Vec<[u32; 2]>,
    /// The line of the source that each instruction comes from.
    lines: Vec<Option<usize>>,
    places: Vec<SourceLoc>,
    time_shares: Vec<f64>,
    occupancy: Option<Occupancy>,
    /// Tells this source's lines from another's on the page.
    side: &'static str,
}

fn pane(class: &str, title: &str, body: &str) -> String {
    format!(
        "<div class=\"pane {class}\"><h3>{title}</h3><div class=\"scroll\" tabindex=\"0\">\n{body}</div></div>"
    )
}

impl<'v> View<'v> {
    pub fn of(
        build: &'v Build<'v>,
        name: &str,
        registers: Option<&'v FunctionRegisters>,
        side: &'static str,
    ) -> Option<Self> {
        let (object, symbol) = (&build.object, build.object.symbol(name)?);
        let occupancy = object.kernel(name).map(|kernel| Occupancy::of(kernel, object.target));
        let program = build.history.as_ref().map(|history| &history.program);
        let compiled = program.and_then(|it| {
            Some(*it.options.target_of(&it.module.functions[it.module.find_function(name)?]))
        });
        let target = compiled.or(occupancy.map(|it| it.target))?;
        let listing = Listing::of(object, &target, symbol.address, symbol.size);
        let (mut origin, mut lines, mut places) = (None, Vec::new(), Vec::new());
        if let Some((program, id)) =
            program.and_then(|it| Some((it, it.module.find_function(name)?)))
        {
            places = wavelift_codegen::source_places(&program.module.functions[id], &target);
            lines = places.iter().map(|&loc| program.source.line_of(loc)).collect();
            origin = Some((&program.source, id));
        }
        lines.resize(listing.0.len(), None);
        let values = registers.map_or(&[][..], |it| &it.values);
        Some(Self {
            build,
            origin,
            values,
            pressure: listing.pressure(),
            time_shares: listing.time_shares(&target),
            places,
            listing,
            lines,
            occupancy,
            side,
        })
    }

    fn link(&self, line: Option<usize>) -> String {
        line.map(|line| format!(" data-line=\"{}{line}\"", self.side)).unwrap_or_default()
    }

    fn line_of(&self, loc: SourceLoc) -> Option<usize> {
        self.origin?.0.line_of(loc)
    }

    /// A value's name in its bank's colour. The reason is written once, with the definition.
    pub fn mention(&self, index: usize, text: &str, defines: bool) -> String {
        let value = &self.values[index];
        let reason = format!(
            "{} in {}: {}",
            value.label(),
            if value.registers.is_empty() { "no register".into() } else { value.ranges() },
            value.reason
        );
        let more = if defines {
            format!(" tabindex=\"0\" title=\"{}\"", escaped(&reason))
        } else {
            String::new()
        };
        format!(
            "<code class=\"{}\" data-value=\"{}{index}\"{more}>{}</code>",
            class_of(value),
            self.side,
            escaped(text)
        )
    }

    /// The function's own lines, and the lines of inlined functions that have code or values here.
    pub fn source(&self, title: &str) -> String {
        let Some(((source, id), history)) = self.origin.zip(self.build.history.as_ref()) else {
            return String::new();
        };
        let function = &history.written.functions[id];
        let last = function
            .all_insts()
            .map(|inst| function[inst].loc)
            .filter(|&loc| loc != SourceLoc::UNKNOWN)
            .max();
        let own = self.line_of(function.loc).unwrap_or(0)
            ..=last.and_then(|loc| self.line_of(loc)).unwrap_or(0);
        let inlined = self
            .lines
            .iter()
            .copied()
            .chain(self.values.iter().map(|it| self.line_of(it.loc)))
            .flatten();
        let inlined: BTreeSet<usize> = inlined.filter(|line| !own.contains(line)).collect();
        let by_name: HashMap<_, _> = self
            .values
            .iter()
            .enumerate()
            .map(|(index, it)| ((it.inlined_from.as_deref(), &*it.name), index))
            .collect();
        let (mut body, mut scope) = (String::new(), None);
        for line in own.clone().chain(inlined) {
            let starts_by = |start| self.line_of(start).is_some_and(|start| start <= line);
            let home = (!own.contains(&line)).then(|| history.last_defined(starts_by)).flatten();
            if std::mem::replace(&mut scope, home) != home {
                body += &format!(
                    "<div class=\"label\">inlined from @{}</div>",
                    escaped(home.unwrap_or_default())
                );
            }
            let (number, mut rest) = source.line(line);
            body += &format!("<div{}><i>{number}</i>", self.link(Some(line)));
            while let Some(start) = rest.find('%') {
                let (before, (token, after)) = (&rest[..start], split_name(&rest[start..]));
                body += &match by_name.get(&(home, &*token.replace('"', ""))) {
                    Some(&index) => format!(
                        "{}{}",
                        escaped(before),
                        self.mention(
                            index,
                            token,
                            self.line_of(self.values[index].loc) == Some(line)
                        )
                    ),
                    None => format!("{}{}", escaped(before), escaped(token)),
                };
                rest = after;
            }
            body += &format!("{}</div>\n", escaped(rest));
        }
        pane("source", title, &body)
    }

    pub fn assembly(&self, title: &str) -> String {
        let mut body = String::new();
        let rows = Vec::from_iter(self.listing.0.iter().zip(&self.lines).zip(&self.time_shares));
        for run in rows.chunk_by(|a, b| a.0.0.is_padding && b.0.0.is_padding) {
            let ((line, &from), &share) = run[0];
            if line.is_padding {
                body += &format!("<div class=\"label\">{} bytes of padding</div>", 4 * run.len());
                continue;
            }
            body.extend(line.label.map(|number| format!("<div class=\"label\">.L{number}:</div>")));
            body +=
                &format!("<div{}><i>{:x}</i>{}", self.link(from), line.offset, time_mark(share));
            for word in line.text.split_inclusive([' ', ',']) {
                let register = word.trim_start_matches(['-', '|']).as_bytes();
                body += &match register {
                    [b'v' | b'a', b'0'..=b'9' | b'[', ..] => {
                        format!("<code class=\"vgpr\">{}</code>", escaped(word))
                    }
                    [b's', b'0'..=b'9' | b'[', ..] => {
                        format!("<code class=\"sgpr\">{}</code>", escaped(word))
                    }
                    _ if word.starts_with("vcc") || word.starts_with("exec") => {
                        format!("<code class=\"mask\">{}</code>", escaped(word))
                    }
                    _ => escaped(word).to_string(),
                };
            }
            body += "</div>\n";
        }
        pane("assembly", title, &body)
    }

    /// The front end's source, if the IR has debug information. Its text is looked for in the folder.
    pub fn origins(&self, folder: Option<&Path>) -> String {
        let Some(history) = &self.build.history else { return String::new() };
        let (debug, mut origins) = (&history.program.module.debug, Origins::default());
        for ((&place, &from), &share) in self.places.iter().zip(&self.lines).zip(&self.time_shares)
        {
            if let Some(line) = debug.line(place).filter(|line| line.line != 0) {
                origins.add(&debug.files[line.file as usize], line.line, share, || self.link(from));
            }
        }
        let rows = origins.rows(folder);
        if rows.is_empty() { rows } else { pane("origin", "Source, with estimated time", &rows) }
    }

    /// The CFG as the source has it, unless that is one block.
    pub fn graph(&self) -> String {
        let report = self.origin.zip(self.build.history.as_ref()).and_then(|((_, id), it)| {
            FunctionReport::new(&it.program, &it.written, id, Unnamed::Hide).ok()
        });
        let Some(report) = report.filter(|it| it.function.layout.len() > 1) else {
            return String::new();
        };
        pane("graph", "Control flow", &cfg::draw(&report, |loc| self.link(self.line_of(loc))))
    }

    /// The most VGPRs (0) or SGPRs (1) that the code has live.
    pub fn peak(&self, file: usize) -> u32 {
        self.pressure.iter().map(|live| live[file]).max().unwrap_or(0)
    }

    /// `scale` gives peaks to make room for, in place of the function's own.
    pub fn plots(&self, scale: Option<[u32; 2]>) -> String {
        let plot = |file: usize| {
            let points: Vec<_> = self
                .pressure
                .iter()
                .zip(&self.lines)
                .map(|(live, &line)| (live[file], self.link(line)))
                .collect();
            plot::draw(
                file,
                &points,
                scale.map_or(self.peak(file), |it| it[file]),
                self.occupancy.as_ref(),
            )
        };
        format!("<div class=\"plots\">{}{}</div>", plot(0), plot(1))
    }
}

/// Splits text that starts with `%` after the name.
fn split_name(text: &str) -> (&str, &str) {
    let end = match text.strip_prefix("%\"") {
        Some(rest) => rest.find('"').map(|length| length + 3),
        None => text[1..]
            .find(|c: char| c.is_ascii() && !c.is_ascii_alphanumeric() && !"_.$-".contains(c))
            .map(|length| length + 1),
    };
    text.split_at(end.unwrap_or(text.len()))
}
