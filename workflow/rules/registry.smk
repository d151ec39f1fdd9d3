# The registry's outputs sorted into jobs, and the helpers of outputs.smk.

from calibound.files import bundled, fingerprint, sha256
from calibound.study.outputs import outputs_of

# What cites the stored runs is made again when they change.
STORED = fingerprint(
    list(map(sha256, sorted(bundled("results/reference").rglob("provenance.json"))))
)
USUAL_NEEDS = {"mem_mb": 1000, "runtime": 10}
COMPUTED, DRAWN = {}, {}
for each in outputs_of(CONFIG):
    if each.compute:
        COMPUTED.setdefault(each.rule, []).append(each)
    if each.draw:
        DRAWN.setdefault(each.painter, []).append(each)


def run_tables(names):
    """List the tables that training wrote, and these."""
    return [
        *chain(*GATHERED.values()),
        *(f"results/tables/{name}.csv" for name in sorted({*names})),
    ]


def needs_of(job):
    """Give the memory and the time of one of the registry's rules."""
    if job.name == "population_bounds":
        return refit_needs(STUDY)
    return {"mem_mb": 3000, "runtime": 30} if job.refits else USUAL_NEEDS


def in_report(path, entry, **labels):
    """Flag a file for `snakemake --report`, which reads each caption from a file."""
    caption = kept_file(f"calibound-captions/{entry.name}.rst", entry.caption)
    return report(path, caption=caption, category=entry.section, labels=labels)
