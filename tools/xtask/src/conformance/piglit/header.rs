//! The header of a piglit program: a `[config]` section, and a `[test]` section for each launch.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use wavelift_amdgpu::{Feature, Target};
use wavelift_emulator::Launch;

use super::argument::Argument;
use super::flaws::Flaw;
use crate::context::{Result, stem};

/// OpenCL's limit for a kernel that states none.
const LARGEST_WORKGROUP: u32 = 256;
const STEP_LIMIT: u64 = 500_000_000;
const SPARE_BYTES: usize = 256;

/// Keys and values, in order.
type Section = Vec<(String, String)>;

fn last<'a>(section: &'a Section, key: &str) -> Option<&'a str> {
    section.iter().rfind(|line| line.0 == key).map(|line| &*line.1)
}

pub(super) struct Header {
    config: Section,
    pub(super) tests: Vec<Test>,
}

impl Header {
    pub(super) fn read(path: &Path) -> Result<Self> {
        let bytes = fs::read(path)?;
        let file = String::from_utf8_lossy(&bytes);
        let comment = file.split_once("/*!").and_then(|(_, rest)| rest.split_once("!*/"));
        let mut text = String::new();
        for line in comment.map_or(&*file, |(comment, _)| comment).lines() {
            let line = line.split('#').next().unwrap_or(line).trim();
            text.extend(line.strip_suffix('\\').map_or([line, "\n"], |start| [start, " "]));
        }
        let mut sections = text.split("[test]").map(|section| -> Section {
            let lines = section.lines().filter_map(|line| line.split_once(':'));
            lines.map(|(key, value)| (key.trim().into(), value.trim().into())).collect()
        });
        let config = sections.next().unwrap_or_default();
        let tests = sections.enumerate().map(|(number, own)| {
            let name = last(&own, "name").map_or_else(|| format!("test {number}"), String::from);
            Test { name: format!("{}: {name}", stem(path)), lines: [config.clone(), own].concat() }
        });
        Ok(Self { tests: tests.collect(), config })
    }

    pub(super) fn get(&self, key: &str) -> Option<&str> {
        last(&self.config, key)
    }
}

pub(super) struct Test {
    /// `PROGRAM: TEST`.
    pub(super) name: String,
    /// The program's, which are defaults, and then its own.
    lines: Section,
}

impl Test {
    /// Why it cannot be run, if so.
    pub(super) fn obstacle(&self, gpu: &str) -> Result<Option<&'static str>> {
        let (items, block) = self.shape()?;
        let has_images = Target::parse(gpu, "")?.has(Feature::Images);
        Ok(if last(&self.lines, "need_image_support").is_some() && !has_images {
            Some("the GPU has no image instructions")
        } else if Flaw::OtherLibrary.is_in(&self.name) {
            Some("ROCm's vstorea_half3 stores four values")
        } else if block.into_iter().fold(1, u32::saturating_mul) > LARGEST_WORKGROUP {
            Some("a workgroup above OpenCL's default limit")
        } else {
            (0..3).any(|axis| items[axis] % block[axis] != 0).then_some("a partial workgroup")
        })
    }

    fn dimensions(&self) -> Result<u32> {
        Ok(last(&self.lines, "dimensions").unwrap_or("1").parse()?)
    }

    /// The numbers of a key, with `rest` in the dimensions that the launch lacks.
    fn axes(&self, key: &str, rest: u32) -> Result<Option<[u32; 3]>> {
        let Some(words) = last(&self.lines, key) else { return Ok(None) };
        let mut axes = [rest; 3];
        for (axis, word) in
            axes.iter_mut().zip(words.split_whitespace()).take(self.dimensions()? as usize)
        {
            *axis = word.parse()?;
        }
        Ok(Some(axes))
    }

    /// The work-items of the launch, and of a workgroup. If the test leaves that open, it is the
    /// largest that divides the launch.
    fn shape(&self) -> Result<([u32; 3], [u32; 3])> {
        let items = self.axes("global_size", 1)?.unwrap_or([1; 3]);
        let mut room = LARGEST_WORKGROUP;
        let largest = items.map(|total| {
            let size = (1..=room).rfind(|size| total % size == 0).unwrap_or(1);
            room /= size;
            size
        });
        let block = self.axes("local_size", 1)?.unwrap_or(largest);
        Ok((items, if Flaw::Race.is_in(&self.name) { [1; 3] } else { block }))
    }

    /// The `arg_in` or the `arg_out` lines, by the argument's number.
    fn arguments(&self, key: &str) -> Result<BTreeMap<usize, Argument>> {
        self.lines
            .iter()
            .filter(|line| line.0 == key)
            .map(|line| Argument::parse(&line.1))
            .collect()
    }

    pub(super) fn launch(&self) -> Result<Launch> {
        let spare = if Flaw::ShortBuffer.is_in(&self.name) { SPARE_BYTES } else { 0 };
        let mut args = BTreeMap::new();
        args.extend(self.arguments("arg_out")?.iter().map(|(&at, it)| (at, it.as_output(spare))));
        args.extend(self.arguments("arg_in")?.iter().map(|(&at, it)| (at, it.as_input(spare))));
        let (items, block) = self.shape()?;
        let grid = [0, 1, 2].map(|axis| items[axis] / block[axis]);
        let mut launch = Launch::new(grid, block, args.into_values().collect::<Vec<_>>());
        launch.global_offset = self.axes("global_offset", 0)?.unwrap_or([0; 3]).map(u64::from);
        (launch.dimensions, launch.step_limit) = (self.dimensions()?, STEP_LIMIT);
        // The padding of a struct or of a vector of three is stored, and is `undef`.
        launch.check_unwritten = false;
        launch.rough_f64 = true;
        Ok(launch.of_kernel(last(&self.lines, "kernel_name").ok_or("it names no kernel")?))
    }

    pub(super) fn compare(&self, buffers: &[Vec<u8>]) -> Result {
        let only_finite = Flaw::SpecialValues.is_in(&self.name);
        self.arguments("arg_out")?.iter().try_for_each(|(&index, output)| {
            Ok(output
                .compare(&buffers[index], only_finite)
                .map_err(|how| format!("arg{index}{how}"))?)
        })
    }
}
