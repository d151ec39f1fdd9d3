"""Keep released import paths working, in programs and in pickles, after the code has moved."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import spec_from_loader
from pkgutil import resolve_name
from types import ModuleType

# Where it was, where it is, and the modules or names, with "old=new" for one that was renamed.
# For a name, where it was is the present path of its former module.
_TABLE: list[tuple[str, str, str]] = [
    ("calibration", "auditing", "analysis auditing=api findings gaps settings tally wording"),
    ("calibration", "tables", "arrays cleaning columns groups labels"),
    ("data", "", "table=tables"),
    ("data.table", "tables", "binary delimited header numbers reader source"),
    ("data", "study.starter", "features"),
    ("data.celeba", "", "progress"),
    ("models", "models._kernels", "adam lanes=simd rbf_kernel relu_kernel smo"),
    ("models", "models._kernels", "fixed_kernel=fixed_point_kernel fixed_lanes=fixed_point_simd"),
    ("models", "models._kernels", "fixed_network=fixed_point_network"),
    ("models", "models._solvers", "dense_stack hessian hessian_gpu"),
    ("study", "study.training", "aggregate compiled environment estimators shards splits tasks"),
    ("study", "study.training", "train=fitting"),
    ("study", "study.analysis", "claims convergence dispersion jackknife stored=reference verify"),
    ("study.claims", "study.analysis.claims", "definitions statistics tables variants verdicts"),
    ("study", "study.tightness", "ground_truth own_bounds random_labels refit"),
    ("study", "study.tightness", "promises=bound_table"),
    ("study", "study.jobs", "forecast messages submission"),
    ("study", "study.starter", "starter_text=template"),
    ("plots", "plots", "promises=bound_table"),
    ("cli.steps", "cli.steps", "probe=measure_bounds"),
    ("study.starter", "study.starter.proposal", "LEAST_GROUP Starter propose"),
    ("auditing.findings", "auditing.result", "Audit"),
    ("tables.columns", "_retired", "as_keywords options_as_keywords"),
    ("study.training.aggregate", "study.results", "FIT_KEY"),
    ("study.tightness.bound_table", "study.tightness.bound_table", "promises=bound_table"),
    ("study.report.layout", "study.report.layout", "Table=ReportTable"),
    ("data.celeba.shards", "data.celeba.shards", "Shard=EmbeddingShard"),
    ("data.celeba", "", "transfer=_retired"),
    ("progress", "text", "duration"),
    ("plots.bound_table", "plots.bound_table", "draw_promises=draw_bound_table"),
    ("study.jobs.submission", "_retired", "QUICK"),
    ("study.jobs.forecast", "_retired", "SECONDS_PER_VALUE"),
    ("study.jobs.submission", "study.jobs.resources", "MEMORY_MB SECONDS job_needs job_priority"),
    ("study.jobs.forecast", "study.jobs.resources", "GIGA_MACS_PER_SECOND"),
    ("data.celeba.source", "data.celeba.weights", "weights_identity"),
]
MOVED = {
    f"calibound.{was}.{name.partition('=')[0]}": ".".join(
        filter(None, ["calibound", now, name.rpartition("=")[2]])
    )
    for was, now, names in _TABLE
    for name in names.split()
}
_FORMER_HOMES = {path.rpartition(".")[0] for path in MOVED}


class _Loader(SourceFileLoader):
    """Loads a module that also answers to the names which left it."""

    def exec_module(self, module: ModuleType) -> None:
        def moved(name: str) -> object:
            if path := MOVED.get(f"{self.name}.{name}"):
                return resolve_name(path)
            if name == "__all__" and not hasattr(module, "__path__"):  # for `import *`
                left = [p.rpartition(".")[2] for p in MOVED if p.rpartition(".")[0] == self.name]
                return [each for each in (*vars(module), *left) if not each.startswith("_")]
            raise AttributeError(f"module {self.name!r} has no attribute {name!r}")

        super().exec_module(module)
        vars(module)["__getattr__"] = moved


class _Finder(SourceFileLoader):
    """Gives the present module, and no copy of it, to an import of its former path."""

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[self.name] = import_module(MOVED[self.name])

    @classmethod
    def find_spec(
        cls, name: str, path: Sequence[str] | None, _: object = None
    ) -> ModuleSpec | None:
        if name in MOVED:
            return spec_from_loader(name, cls(name, __file__))
        if name in _FORMER_HOMES and (spec := PathFinder.find_spec(name, path)) and spec.origin:
            spec.loader = _Loader(name, spec.origin)
            return spec
        return None


sys.meta_path.insert(0, _Finder)
