//! A module on its way through the compiler, with the options settled for it.

use crate::assembly::Assembly;
use crate::error::{Error, Result};
use crate::source::{Input, Source};
use crate::target::{self, Named};
use crate::{Compiler, Emit};
use wavelift_amdgpu::isa::Syntax;
use wavelift_amdgpu::object::Contents;
use wavelift_codegen::{Options, Timings, is_optional, migrate};
use wavelift_mir::{Flags, Function, Module, Opcode, SourceLoc, Workers};

/// A shorter text is compiled before threads could be started.
const BYTES_WORTH_THREADS: usize = 256 << 10;
/// With so many bytes of text, a thread uses megabytes of memory.
const LARGE_SHARE: usize = 64 << 10;

pub(crate) struct Program<'a> {
    pub source: Source<'a>,
    pub module: Module,
    pub options: Options,
    pub gpu_named: Named,
}

impl<'a> Program<'a> {
    /// Parses and links the inputs, and chooses their target.
    pub fn load(
        inputs: &[Input<'a>],
        compiler: &Compiler,
        timings: Option<&Timings>,
    ) -> Result<Self> {
        let fallback = target::of_options(compiler).map_err(Error::options)?;
        compiler.checked_version()?;
        Assembly::refuse(inputs)?;
        compiler.skipped.iter().try_for_each(|name| check_optional(name))?;
        let workers = workers(compiler, inputs);
        let (source, mut module) = Timings::measure(timings, "parse", || {
            let mut source = Source::read(inputs, &workers)?;
            if let Some(libs) = compiler.device_libs.as_ref().filter(|_| !source.is_mir()) {
                // Which libraries are right depends on what the inputs say.
                let options =
                    match source.preview(|module| target::foresee(compiler, &source, module))? {
                        Err(_) if compiler.analysis_only => Options::new(fallback),
                        foreseen => foreseen.map_err(|error| source.error(error))?,
                    };
                source.add_libraries(
                    &libs.search(&options.target, options.code_object_version)?,
                    &workers,
                )?;
            }
            source.link().map(|module| (source, module))
        })?;
        if source.is_mir() {
            migrate::rename_passes(&mut module);
        }
        let (mut options, gpu_named) = match target::settle(compiler, &source, &mut module) {
            Err(_) if compiler.analysis_only => (Options::new(fallback), Named::No),
            settled => settled.map_err(|error| source.error(error))?,
        };
        (options.verify, options.workers) = (compiler.verify, workers);
        options.skipped.clone_from(&compiler.skipped);
        if source.is_mir() {
            migrate::move_accumulators(&mut module, &options);
            wavelift_codegen::check_module(&module, &options)
                .map_err(|error| source.error(error))?;
        }
        if compiler.contract {
            module.functions.values_mut().for_each(allow_contraction);
        }
        Ok(Self { source, module, options, gpu_named })
    }

    /// `file:line:column` in the program that the front end compiled, if debug information has it.
    pub fn origin(&self, loc: SourceLoc) -> Option<String> {
        let line = self.module.debug.line(loc).filter(|line| line.line != 0)?;
        Some(format!(
            "{}:{}:{}",
            self.module.debug.files[line.file as usize], line.line, line.column
        ))
    }

    pub fn error(&self, error: wavelift_mir::Error) -> Error {
        let origin = self.origin(error.loc);
        self.source.error(error).with_note(origin.map(|place| format!("this comes from {place}")))
    }

    /// Runs the pipeline, to its end or to the pass `stop_after`, and writes the result.
    pub fn compile(
        &mut self,
        emit: Emit,
        stop_after: Option<&str>,
        timings: Option<&Timings>,
    ) -> Result<Vec<u8>> {
        target::require_hsa(&self.module).map_err(|error| self.error(error))?;
        let Self { module, options, .. } = self;
        if emit == Emit::Mir {
            let run = wavelift_codegen::run_pipeline(module, options, stop_after, timings);
            return run.map_err(|error| self.error(error)).map(|()| self.mir().into_bytes());
        }
        let contents = wavelift_codegen::compile(module, options, emit == Emit::Asm, timings);
        let contents = contents.map_err(|error| self.error(error))?;
        Timings::measure(timings, "emit", || self.write(&contents, emit))
    }

    /// Writes a compiled module as assembly, or as either kind of object.
    pub fn write(&self, contents: &Contents, emit: Emit) -> Result<Vec<u8>> {
        let written = match emit {
            Emit::Asm => contents.to_assembly().map(String::into_bytes),
            Emit::Hsaco => contents.to_linked_object(),
            _ => contents.to_object(),
        };
        written.map_err(|message| self.error(wavelift_mir::Error::new(SourceLoc::UNKNOWN, message)))
    }

    /// The module as it stands, as text.
    pub fn mir(&mut self) -> String {
        target::record(&mut self.module, &self.options);
        let syntax = Syntax::on_each(|function| *self.options.target_of(function));
        wavelift_mir::print(&self.module, &syntax)
    }
}

fn check_optional(name: &str) -> Result {
    if is_optional(name) {
        return Ok(());
    }
    let mut names = wavelift_codegen::pass_names();
    names.retain(|name| is_optional(name));
    Err(Error::options(format_args!(
        "there is no optional pass `{name}`; the passes that can be skipped are {}",
        names.join(", ")
    )))
}

fn allow_contraction(function: &mut Function) {
    for inst in function.list_insts() {
        if matches!(function.opcode(inst), Opcode::FAdd | Opcode::FSub | Opcode::FMul) {
            function[inst].flags |= Flags::CONTRACT;
        }
    }
}

fn workers(compiler: &Compiler, inputs: &[Input]) -> Workers {
    let bytes: usize = inputs.iter().map(|input| input.size_as_text()).sum();
    let threads = match compiler.threads {
        Some(threads) => threads,
        None if bytes < BYTES_WORTH_THREADS => 1,
        None => std::thread::available_parallelism().map_or(1, usize::from),
    };
    let have_much_work = bytes / LARGE_SHARE >= threads;
    Workers::new(threads).starting_with(compiler.prepare_thread.filter(|_| have_much_work))
}
