//! A module on its way through the compiler, with the options settled for it.

use crate::error::{Error, Result};
use crate::source::Source;
use crate::target::{self, Named};
use crate::{Compiler, Emit};
use wavelift_amdgpu::isa::Syntax;
use wavelift_codegen::{Options, Timings};
use wavelift_mir::{Module, SourceLoc};

/// A shorter source is compiled before threads could be started.
const BYTES_WORTH_THREADS: usize = 256 << 10;

pub(crate) struct Program<'a> {
    pub source: Source<'a>,
    pub module: Module,
    pub options: Options,
    pub gpu_named: Named,
}

impl<'a> Program<'a> {
    /// Parses the source and chooses its target.
    pub fn load(
        source: Source<'a>,
        compiler: &Compiler,
        timings: Option<&Timings>,
    ) -> Result<Self> {
        let fallback = target::of_options(compiler).map_err(Error::options)?;
        if let Some(version) =
            compiler.code_object_version.filter(|version| !(4..=6).contains(version))
        {
            return Err(Error::options(format_args!(
                "the code object version must be 4, 5 or 6, not {version}"
            )));
        }
        let module = Timings::measure(timings, "parse", || source.parse())?;
        let (options, gpu_named) = match settle_options(compiler, &source, &module) {
            Err(_) if compiler.analysis_only => (Options::new(fallback), Named::No),
            settled => settled.map_err(|error| source.error(error))?,
        };
        if source.is_mir() {
            wavelift_codegen::check_module(&module, &options)
                .map_err(|error| source.error(error))?;
        }
        Ok(Self { source, module, options, gpu_named })
    }

    /// Runs the pipeline, to its end or to the pass `stop_after`, and writes the result.
    pub fn compile(
        &mut self,
        emit: Emit,
        stop_after: Option<&str>,
        timings: Option<&Timings>,
    ) -> Result<Vec<u8>> {
        let output = target::require_hsa(&self.module)
            .and_then(|()| {
                wavelift_codegen::run_pipeline(&mut self.module, &self.options, stop_after, timings)
            })
            .and_then(|()| Timings::measure(timings, "emit", || self.write(emit)));
        output.map_err(|error| self.source.error(error))
    }

    fn write(&mut self, emit: Emit) -> std::result::Result<Vec<u8>, wavelift_mir::Error> {
        let contents = || wavelift_codegen::emit(&self.module, &self.options, emit == Emit::Asm);
        let written = match emit {
            Emit::Asm => contents()?.to_assembly().map(String::into_bytes),
            Emit::Obj => contents()?.to_object(),
            Emit::Hsaco => contents()?.to_linked_object(),
            Emit::Mir => Ok(self.mir().into_bytes()),
        };
        written.map_err(|message| wavelift_mir::Error::new(SourceLoc::UNKNOWN, message))
    }

    /// The module as it stands, as text.
    pub fn mir(&mut self) -> String {
        target::record(&mut self.module, &self.options);
        wavelift_mir::print(&self.module, &Syntax::on(&self.options.target))
    }
}

fn settle_options(
    compiler: &Compiler,
    source: &Source,
    module: &Module,
) -> std::result::Result<(Options, Named), wavelift_mir::Error> {
    let (target, named) = target::choose(compiler, module)?;
    let mut options = Options::new(target);
    options.optimize = !compiler.unoptimized;
    options.verify = compiler.verify;
    options.code_object_version = match compiler.code_object_version {
        Some(version) => version,
        None => target::stated_version(module)?.unwrap_or(options.code_object_version),
    };
    options.threads = match compiler.threads {
        Some(threads) => threads,
        None if source.text().len() < BYTES_WORTH_THREADS => 1,
        None => std::thread::available_parallelism().map_or(1, usize::from),
    };
    Ok((options, named))
}
