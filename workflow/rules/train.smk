# Training, fanned out in shards of splits and gathered into tables.


rule specify_task:
    """Write down a task, so that its jobs never read the configuration."""
    output:
        task=f"{WORK}/tasks/{{task}}.json",
    log:
        f"{WORK}/logs/specify/{{task}}.log",
    wildcard_constraints:
        task=one_of(TASKS),
    localrule: True
    conda:
        "../../envs/calibound.yaml"
    threads: 1
    resources:
        mem_mb=growing(200),
        runtime=growing(5),
    params:
        calibound=command,
        # The name is a fingerprint of the content, so taking `input` to go untracked is safe.
        content=lambda wildcards, input: TASKS[wildcards.task].to_json(),
    message:
        "Specifying {wildcards.task}"
    shell:
        "{params.calibound} step record {output.task:q} {params.content:q} 2> {log:q}"


rule specify_study:
    """Write down the study, for the steps that follow training."""
    output:
        study=STUDY_FILE,
    log:
        f"{WORK}/logs/specify/study.log",
    localrule: True
    conda:
        "../../envs/calibound.yaml"
    threads: 1
    resources:
        mem_mb=growing(200),
        runtime=growing(5),
    params:
        calibound=command,
        content=lambda wildcards, input: STUDY.public.model_dump_json(),
    message:
        "Specifying the study"
    shell:
        "{params.calibound} step record {output.study:q} {params.content:q} 2> {log:q}"


rule train:
    """Fit one model on a range of splits, and count its test categories."""
    input:
        # Both are named by their content, so their dates mean nothing.
        task=ancient(f"{WORK}/tasks/{{task}}.json"),
        dataset=ancient(f"{WORK}/datasets/{{dataset}}/dataset.json"),
    output:
        shard=f"{WORK}/shards/{{dataset}}/{{task}}/{{first}}-{{last}}.json",
    log:
        f"{WORK}/logs/train/{{dataset}}/{{task}}/{{first}}-{{last}}.log",
    wildcard_constraints:
        dataset="[^/]+",
        task=one_of(key for key, task in TASKS.items() if not wants_gpu(task)),
        first=r"\d+",
        last=r"\d+",
    priority: lambda wildcards: job_priority(TASKS[wildcards.task])
    conda:
        TRAINING_ENVIRONMENT
    # One thread keeps sums in one order, and so results independent of --cores.
    threads: 1
    resources:
        mem_mb=shard_needs("mem_mb"),
        runtime=shard_needs("runtime"),
    params:
        calibound=command,
    message:
        "Training {wildcards.task}, splits {wildcards.first} to {wildcards.last}"
    shell:
        "{params.calibound} step train {input.task:q} {input.dataset:q} {output.shard:q}"
        " --threads {threads} 2> {log:q}"


use rule train as train_gpu with:
    wildcard_constraints:
        dataset="[^/]+",
        task=one_of(key for key, task in TASKS.items() if wants_gpu(task)),
        first=r"\d+",
        last=r"\d+",
    resources:
        mem_mb=shard_needs("mem_mb"),
        runtime=shard_needs("runtime"),
        gpu=1,


rule aggregate:
    """Check every shard, and join them into the tables and the provenance."""
    input:
        study=STUDY_FILE,
        shards=[] if workflow.remote_exec else all_shards(),
        code=code("study.training.aggregate"),
        records=records_began(),
    output:
        errors=ERRORS,
        fits=FITS,
        provenance=PROVENANCE,
    log:
        f"{WORK}/logs/aggregate.log",
    localrule: True
    conda:
        "../../envs/calibound.yaml"
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        calibound=command,
    message:
        "Gathering the shards into {output.errors}"
    shell:
        # The shards are not listed: thousands of names overflow a command line.
        "{params.calibound} step aggregate {input.study:q} --errors {output.errors:q}"
        " --fits {output.fits:q} --provenance {output.provenance:q} 2> {log:q}"
