//! Which GPUs, corpora and kernels a task covers.

use wavelift_tests::Machine;

/// The GPUs that are covered unless `--gpu` says otherwise.
const DEFAULT_GPUS: &[&str] = &["gfx900", "gfx90a", "gfx942", "gfx1100", "gfx1150"];

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Selection")]
pub(crate) struct Selection {
    /// Only these GPUs, or `all`
    #[arg(long = "gpu", global = true, value_name = "GPU", value_delimiter = ',')]
    gpus: Vec<String>,
    /// Only these folders of the corpus, such as `triton`
    #[arg(long = "corpus", global = true, value_name = "NAME", value_delimiter = ',')]
    corpora: Vec<String>,
    /// Only the kernels whose names contain one of these
    #[arg(long = "kernel", global = true, value_name = "TEXT", value_delimiter = ',')]
    pub(crate) kernels: Vec<String>,
}

impl Selection {
    pub(crate) fn has_gpu(&self, gpu: &str) -> bool {
        match self.gpus.as_slice() {
            [] => DEFAULT_GPUS.contains(&gpu),
            named => named.iter().any(|name| name == gpu || name == "all"),
        }
    }

    /// For a check that has its own list of GPUs, which `--gpu` can only shorten.
    pub(crate) fn allows_gpu(&self, gpu: &str) -> bool {
        self.gpus.is_empty() || self.has_gpu(gpu)
    }

    pub(crate) fn names_gpu(&self, gpu: &str) -> bool {
        self.gpus.iter().any(|name| name == gpu)
    }

    pub(crate) fn has_corpus(&self, corpus: &str) -> bool {
        self.corpora.is_empty() || self.corpora.iter().any(|name| name == corpus)
    }

    pub(crate) fn has_kernel(&self, name: &str) -> bool {
        self.kernels.is_empty() || self.kernels.iter().any(|part| name.contains(part))
    }

    /// What to compile for, where the input suits any GPU.
    pub(crate) fn machines(&self) -> Vec<Machine> {
        Machine::ALL.into_iter().filter(|machine| self.has_gpu(machine.gpu)).collect()
    }
}
