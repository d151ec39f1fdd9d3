# The paper's figures.

TARGETS += expand("results/figures/{figure}.{kind}", figure=FIGURES, kind=["pdf", "png"])


rule figure:
    """Draw one experiment from the tables."""
    input:
        errors=ERRORS,
        provenance=PROVENANCE,
        code=code("plots.scatter"),
    output:
        pdf="results/figures/{figure}.pdf",
        png=report(
            "results/figures/{figure}.png",
            caption="../report/experiment.rst",
            category="Experiments",
            labels=lambda wildcards: {
                "figure": wildcards.figure,
                "experiment": FIGURES[wildcards.figure],
            },
        ),
    log:
        f"{WORK}/logs/figure/{{figure}}.log",
    wildcard_constraints:
        figure=one_of(FIGURES),
    localrule: True
    conda:
        "../../envs/calibound.yaml"
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        calibound=command,
        experiment=lambda wildcards: FIGURES[wildcards.figure],
    message:
        "Drawing {wildcards.figure} ({params.experiment})"
    shell:
        "{params.calibound} step figure {input.provenance:q} {params.experiment:q} {output:q} 2> {log:q}"
