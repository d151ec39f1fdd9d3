#import "style.typ": claims, data, grid-of, listed, tabulate, verdict

#let fixed = data.constants
#let judged = data.claims

= The paper's claims <claims>

The paper answers three questions by looking at its figures: whether the dataset sets the level of
dispersion (Q1), whether it sets how dispersion falls (Q2), and whether the model does (Q3). We read
#judged.findings.len() claims in its answers and in the caption of its third figure. They cannot all
hold: claim~5 reverses claim~1, and claim~8 reverses claim~7.
#if judged.variant == "sex" [
  The paper makes them about its experiments by sex, and @tab-verdicts judges them there.
] else [
  The paper makes them about its unscaled experiments by sex, which this run does not have.
  @tab-verdicts judges them on the experiments by #judged.variant.
]

#tabulate("verdicts")

== How a verdict is reached

Each claim is a list of comparisons between a statistic and a threshold, all fixed before the
experiments were run. A comparison is settled when its interval lies wholly on one side of the threshold. A
claim is #verdict("supported") when all its comparisons are settled in its favour, and
#verdict("contradicted") when any is settled against it. So a missing experiment can stand in the
way of support, but cannot save a claim from a counterexample. A claim about dispersion is judged
under the raw and the detrended reading, and is #verdict("inconclusive") if they differ.

Intervals come from the jackknife, leaving out one whole repeat at a time, with Student's quantiles.
An error rate of #fixed.alpha is divided among the claims, and each claim's part among its
comparisons. With fewer than #fixed.min_repeats repeats there are no intervals and no verdicts.

#let same-frequency = [
  For each model we fit parallel lines to log dispersion against log frequency, over the frequencies
  that both datasets reach, and take the ratio between the lines. The statistic is the geometric mean
  over models.
  #if judged.by_model.len() > 1 [
    Taken apart, which is no part of the test, the raw ratio of COMPAS to Adult is
    #listed(judged.by_model).
  ]
]
#let same-category = [
  Two models are compared within each cell and category, on the same splits. The statistic is the
  geometric mean of the ratios.
]
#let methods = (
  same-frequency,
  [
    We draw one line through each category's dots in each panel, and find the share of the vertical
    variance that the lines take. The panels are pooled, so the widest clusters weigh most.
  ],
  [
    We fit the slope on log scales, with an intercept for each model. Fresh test samples of a fixed
    classifier would give about $-1 slash 2$.
  ],
  [
    We take one split of the most balanced cell, give each category an exact binomial interval, and
    average the absolute errors. Less than #fixed.offset does not count as away from zero.
  ],
  [These are the ratios of claim~1, which this claim puts on the other side.],
  [
    The absolute error of a category is the classifier's error rate in it, which no amount of test
    data changes. Size can act only through training. If the offset is $a + b slash sqrt(m)$ with
    $m$ training rows, its slope on log scales gives the share of the second term. The paper also
    calls the offset structural unfairness; these experiments cannot test that.
  ],
  same-category,
  [These are the ratios of claim~7, inverted.],
  [The ratios are formed as for claim~7, and then compared between the datasets.],
  [
    In each split we take the rarest category that has any rows, under any model, and the radius of
    its exact interval. A radius above #fixed.epsilon permits no conclusion.
  ],
  [
    We count the dots of one sex that lie within the range of the other's on both axes, for the sex
    that is covered more. A share below #fixed.overlap is not overlap.
  ],
  [The statistic is that of claim~11.],
)

== Claim by claim

#for (finding, method) in judged.findings.zip(methods, exact: true) [
  #block(breakable: false, above: 1.5em, width: 100%)[
    *Claim #finding.number.* #emph(finding.statement)
    #h(1fr) #box(verdict(finding.verdict))

    #method #finding.note
    #if finding.table.rows.len() > 0 { grid-of(finding.table, stretch: true) }
  ] #label("claim-" + str(finding.number))
]

= Sensitivity <sensitivity>

The paper leaves numeric columns unscaled. Adult has a column, `fnlwgt`, whose values dwarf all
others, and the RBF kernel and the network both depend on scale. The standardized experiments use the
same splits, with each numeric column centred and scaled by its training rows.

#if judged.cited.len() > 0 [
  This run did not train the experiments by #judged.cited.join([, or by ]). Their results come from
  the stored runs that ship with calibound.
]

#for effect in judged.scaling [
  #parbreak()
  By #effect.attribute,
  #if effect.compared == 0 [
    no verdict can be compared: that takes the same experiments on both sides, with the same number
    of repeats, and enough of them.
  ] else if effect.changes.len() == 0 [
    standardizing changes none of the verdicts that can be compared (#effect.compared).
  ] else [
    standardizing changes #effect.changes.len() of #effect.compared comparable verdicts:
    #for change in effect.changes [
      - #claims((change.claim,))#if change.partial [, as far as it was tested], from
        #verdict(change.before) to #verdict(change.after)
    ]
  ]
]
#if judged.scaling.len() == 0 [
  No experiment is available in both forms, so nothing can be compared. The configuration
  `config/standardized.yaml` runs the standardized ones.
]

#if "sensitivity" in data.tables [
  @tab-sensitivity sets the variants side by side.
  #if "cited" in data.tables [
    Compare @tab-cited with @tab-classifiers for what scaling does to the classifiers themselves.
  ]
  #if "scaled_comparisons" in data.tables [@tab-scaled_comparisons has standardized statistics.]

  #tabulate("sensitivity")
  #if "cited" in data.tables { tabulate("cited") }
]
