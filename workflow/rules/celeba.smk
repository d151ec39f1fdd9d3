# CelebA: fetch, check, embed in shards, and assemble the array that training jobs share.

from calibound.data.celeba import official
from calibound.data.celeba.layouts import Layout, find_layout
from calibound.data.celeba.shards import job_rows
from calibound.data.celeba.source import DOWNLOAD, weights_identity
from calibound.data.celeba.weights import locate_weights
from calibound.study.jobs.forecast import embedding_seconds, forecast

# Paths hold a fingerprint of all that decides their content. Parameters take `input`, which keeps
# Snakemake from tracking them, so moving the images or changing `device` repeats nothing.
EMBEDDING = CONFIG.embedding
CELEBA_RAW = Path(WORK, "raw/celeba")
CELEBA_WORK = f"{WORK}/celeba/{STUDY.datasets['celeba'].identity}"
CELEBA_SHARDS = f"{WORK}/celeba/shards"
CELEBA_JOBS = {
    f"{CELEBA_WORK}/embedded/{rows.start}-{rows.stop}.json": len(rows)
    for rows in job_rows(STUDY.datasets["celeba"].rows, EMBEDDING.images_per_job)
}
CELEBA_WEIGHTS = weights_identity(
    EMBEDDING.backbone, locate_weights(EMBEDDING.backbone, EMBEDDING.weights)
)
CELEBA_DOWNLOADED = Layout(CELEBA_RAW / official.ARCHIVE.name, CELEBA_RAW / official.TABLE.name)
CELEBA_FILES = CELEBA_DOWNLOADED if CONFIG.celeba == DOWNLOAD else find_layout(Path(CONFIG.celeba))
CELEBA_GPU = {"gpu": 1} if CONFIG.gpu and CONFIG.device in ("auto", "cuda") else {}
# Three times what one core takes without bfloat16.
CELEBA_MINUTES = 10 + round(embedding_seconds(EMBEDDING.backbone, max(CELEBA_JOBS.values())) / 20)

if not workflow.remote_exec and CONFIG.device in ("auto", "cpu"):
    CELEBA_FORECAST = forecast(STUDY, CELEBA_JOBS, Path(WORK), workflow.resource_settings.cores)
    if CELEBA_FORECAST:
        say(CELEBA_FORECAST)


rule celeba_download:
    """Print CelebA's terms, then fetch and verify it. An interrupted download resumes."""
    output:
        # The table comes first and is not listed, or a failure afterwards would delete it.
        archive=CELEBA_DOWNLOADED.images,
    log:
        f"{WORK}/logs/celeba/download.log",
    localrule: True
    conda:
        "../../envs/celeba.yaml"
    threads: 1
    resources:
        mem_mb=growing(500),
        runtime=growing(240),
    params:
        calibound=command,
        options=download_options,
        folder=subpath(output.archive, parent=True),
    message:
        "Fetching CelebA"
    shell:
        "{params.calibound} step celeba download {params.options:q} --output {params.folder:q}"
        " 2>&1 | tee {log:q} >&2"


rule celeba_weights:
    """Fetch the backbone's weights and check them. Compute nodes often have no internet."""
    output:
        weights=f"{WORK}/celeba/weights-{CELEBA_WEIGHTS}.safetensors",
    log:
        f"{WORK}/logs/celeba/weights.log",
    localrule: True
    conda:
        "../../envs/celeba.yaml"
    threads: 1
    resources:
        mem_mb=growing(2000),
        runtime=growing(30),
    params:
        calibound=command,
        backbone=EMBEDDING.backbone,
        weights=lambda wildcards, input: EMBEDDING.weights,
    message:
        "Fetching the weights of {params.backbone}"
    shell:
        "{params.calibound} step celeba weights --backbone {params.backbone}"
        " --weights {params.weights:q} --output {output.weights:q} 2>&1 | tee {log:q} >&2"


rule celeba_check:
    """Decode every image, so that a corrupt one is named before any is embedded."""
    input:
        archive=ancient(rules.celeba_download.output) if CONFIG.celeba == DOWNLOAD else [],
    output:
        checked=f"{CELEBA_WORK}/checked.json",
    log:
        f"{WORK}/logs/celeba/check.log",
    conda:
        "../../envs/celeba.yaml"
    threads: 4
    resources:
        mem_mb=growing(1000),
        runtime=growing(60),
    params:
        calibound=command,
        images=lambda wildcards, input: CELEBA_FILES.images,
        table=lambda wildcards, input: CELEBA_FILES.table,
    message:
        "Checking CelebA's images"
    shell:
        "{params.calibound} step celeba check --images {params.images:q}"
        " --table {params.table:q} --threads {threads} --output {output.checked:q}"
        " 2>&1 | tee {log:q} >&2"


rule celeba_embed:
    """Embed a run of images. Shards outlive a failed job, so the output is only their list."""
    input:
        weights=ancient(rules.celeba_weights.output.weights),
        checked=ancient(rules.celeba_check.output.checked),
    output:
        receipt=f"{CELEBA_WORK}/embedded/{{start}}-{{stop}}.json",
    log:
        f"{WORK}/logs/celeba/embed/{{start}}-{{stop}}.log",
    benchmark:
        f"{WORK}/benchmarks/celeba_embed/{{start}}-{{stop}}.tsv"
    wildcard_constraints:
        start=r"\d+",
        stop=r"\d+",
    conda:
        "../../envs/celeba.yaml"
    # On a GPU these decode images.
    threads: 4
    resources:
        **CELEBA_GPU,
        mem_mb=growing(4000),
        runtime=growing(CELEBA_MINUTES),
    params:
        calibound=command,
        images=lambda wildcards, input: CELEBA_FILES.images,
        device=lambda wildcards, input: CONFIG.device,
        precision=EMBEDDING.precision,
        shards=CELEBA_SHARDS,
    message:
        "Embedding CelebA's images {wildcards.start} to {wildcards.stop}"
    shell:
        "{params.calibound} step celeba embed --images {params.images:q}"
        " --weights {input.weights:q} --start {wildcards.start} --stop {wildcards.stop}"
        " --device {params.device} --precision {params.precision} --threads {threads}"
        " --shards {params.shards:q} --output {output.receipt:q} 2>&1 | tee {log:q} >&2"


rule celeba_assemble:
    """Join the shards into one array, which training jobs map into memory."""
    input:
        checked=ancient(rules.celeba_check.output.checked),
        receipts=list(CELEBA_JOBS),
    output:
        index=dataset_index("celeba"),
    log:
        f"{WORK}/logs/celeba/assemble.log",
    localrule: True
    conda:
        "../../envs/celeba.yaml"
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(30),
    params:
        calibound=command,
        table=lambda wildcards, input: CELEBA_FILES.table,
        shards=CELEBA_SHARDS,
        folder=subpath(output.index, parent=True),
    message:
        "Assembling CelebA's embeddings"
    shell:
        "{params.calibound} step celeba assemble {input.receipts:q} --checked {input.checked:q}"
        " --table {params.table:q} --shards {params.shards:q} --output {params.folder:q}"
        " 2>&1 | tee {log:q} >&2"
