# The tables and figures that calibound.study.outputs lists, and the report.
#
# A job computes the tables of one of the registry's rules, or draws the figures of one.

from calibound.files import bundled
from calibound.study.theory.own_bounds import bound_files
from calibound.text import listed


include: "registry.smk"


report: "../report/workflow.rst"


for job, entries in COMPUTED.items():
    # Snakemake's report shows the tables of verdicts, and the others through their figures.
    files = [
        in_report(path, each, result=Path(path).name) if each.several else path
        for each in entries
        for path in expand("results/tables/{name}.csv", name=each.tables)
    ]
    TARGETS += [f"{path}" for path in files]

    rule:
        """Compute tables from the run."""
        name:
            job.name
        input:
            tables=run_tables(name for each in entries for name in each.reads),
            provenance=PROVENANCE,
            study=[STUDY_FILE] if job.refits else [],
            datasets=ancient(DATASETS) if job.refits else [],
            own_bounds=list(map(watched, bound_files(CONFIG))) if job.refits else [],
            code=code(*(each.compute.partition(":")[0] for each in entries)),
        output:
            files,
        log:
            f"{WORK}/logs/{job.name}.log",
        localrule: not job.heavy
        conda:
            TRAINING_ENVIRONMENT if job.refits else ENVIRONMENT
        threads: 1
        resources:
            mem_mb=growing(needs_of(job)["mem_mb"]),
            runtime=growing(needs_of(job)["runtime"]),
        params:
            calibound=command,
            results=subpath(input.provenance, parent=True),
            outputs=[f"--compute={each.name}" for each in entries],
            study=lambda wildcards, input: [f"--study={path}" for path in input.study],
            stored=not job.heavy and STORED,
        message:
            job.message
        shell:
            "{params.calibound} step outputs {params.results:q} --output {params.results:q}"
            " {params.outputs:q} {params.study:q} 2> {log:q}"


for painter, entries in DRAWN.items():
    figures = {name: each for each in entries for name in each.figures(CONFIG).values()}
    files = expand("results/figures/{name}.pdf", name=figures)
    files += [in_report(f"results/figures/{n}.png", each, result=n) for n, each in figures.items()]
    TARGETS += [f"{path}" for path in files]

    rule:
        """Draw figures from the run's tables."""
        name:
            painter
        input:
            tables=run_tables(name for each in entries for name in (*each.reads, *each.tables)),
            provenance=PROVENANCE,
            code=code(*(each.draw.partition(":")[0] for each in entries)),
        output:
            files,
        log:
            f"{WORK}/logs/{painter}.log",
        localrule: True
        conda:
            ENVIRONMENT
        threads: 1
        resources:
            mem_mb=growing(USUAL_NEEDS["mem_mb"]),
            runtime=growing(USUAL_NEEDS["runtime"]),
        params:
            calibound=command,
            results=subpath(input.provenance, parent=True),
            outputs=[f"--draw={each.name}" for each in entries],
        message:
            f"Drawing {listed(name for name in figures if '/' not in name)}"
        shell:
            "{params.calibound} step outputs {params.results:q} --output {params.results:q}"
            " {params.outputs:q} 2> {log:q}"


rule typeset:
    """Write the report, and its LaTeX tables. Snakemake would empty their folder if it knew it."""
    input:
        shown=[path for path in TARGETS if path != PROVENANCE],
        provenance=PROVENANCE,
        sources=sorted(map(watched, bundled("paper").iterdir())),
        code=code("study.report.content"),
    output:
        pdf=report(
            "results/report.pdf",
            caption="../report/report.rst",
            category="Report",
            labels={"document": "The full report"},
        ),
    log:
        f"{WORK}/logs/typeset.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(USUAL_NEEDS["mem_mb"]),
        runtime=growing(USUAL_NEEDS["runtime"]),
    params:
        calibound=command,
        results=subpath(input.provenance, parent=True),
        stored=STORED,
    message:
        "Typesetting {output.pdf}"
    shell:
        "{params.calibound} step outputs {params.results:q} --output {params.results:q} --report"
        " 2> {log:q}"


TARGETS += ["results/report.pdf"]
