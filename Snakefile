# The entry point at the root of a checkout. The workflow is in workflow/Snakefile.


include: "workflow/Snakefile"


# An included rule is never the default, so without this one nothing would be built.
rule default:
    default_target: True
    input:
        rules.all.input,
    localrule: True
