#import "style.typ": claims, data, listed, verdict

#heading(numbering: none)[Summary]

A classifier's _calibration error_ in a group is the gap between what it predicts for some of the
group's members and how often their label is positive. Rosenberg, Bhattacharjee, Fawaz and Jha
(#link("https://arxiv.org/abs/2202.04530")[arXiv:2202.04530]) bound the sample size at which
measured errors come close to the true ones, and plot how they scatter over many training splits.
#if data.claims == none [
  This report applies their protocol to #listed(data.experiments.map(e => e.title)). The run has
  nothing that tests the paper's own claims, so it gives no verdict on them.
] else [
  This independent reproduction runs their protocol on
  #listed(data.experiments.map(e => e.title)), and tests their conclusions.
]

#if data.claims != none {
  let (numbers, findings) = data.claims
  if data.run.repeats < data.constants.min_repeats [
    - *No claim is settled.* A verdict takes at least #data.constants.min_repeats repeats, and this
      run has #data.run.repeats. It shows that the workflow runs, and roughly how the figures look.
  ] else {
    for word in ("supported", "contradicted") {
      let found = findings.filter(finding => finding.verdict == word)
      if found.len() > 0 [
        - #if found.len() == 1 [One claim is] else [These claims are] #verdict(word) in the experiments by #data.claims.variant:
          #list(marker: [--], ..found.map(f => [#f.statement.trim(".") (#claims((f.number,))).]))
      ]
    }
    let open = ("inconclusive", "not run").filter(word => numbers.at(word).len() > 0)
    let partly = findings.filter(finding => finding.where_run != finding.verdict)
    if open.len() > 0 [
      - Left open: #open.map(word => [#claims(numbers.at(word)) (#verdict(word))]).join(", and ").
        #if partly.len() > 0 [
          Of these, #claims(partly.map(f => f.number)) #if partly.len() == 1 [holds] else [hold] as
          far as we could test.
        ]
    ]
    let effect = data.claims.scaling.find(effect => effect.compared > 0)
    if effect != none [
      - By #effect.attribute, standardizing the numeric columns changes
        #if effect.changes.len() == 0 [no verdict] else [the outcome of
          #claims(effect.changes.map(change => change.claim))]
        (@sensitivity#if data.claims.cited.len() > 0 [, which draws on a stored run]).
    ]
  }
}
#if data.excess.len() > 0 {
  let (least, most) = data.excess
  [
    - The errors scatter #least.times#if most.times != least.times [ to #most.times] times as widely
      as they would if the classifier were fixed and only its test rows changed (@convergence).
  ]
}
#if data.vacuous != none {
  let count = data.vacuous
  [
    - An exact interval for one fixed classifier limits the true error in #count.held_out of
      #count.categories categories.
      #if count.uniform_of > 0 [
        The best bound over a whole class of classifiers says nothing in
        #(count.uniform_of - count.uniform) of #count.uniform_of
      ] else [No bound over a whole class applies to these models] (@bounds).
  ]
}
#for run in data.populations {
  let rows = data.tables.at(run.prefix + "_verdicts").rows
  [
    - With #listed(run.datasets) as the population, #if run.stored [a stored run measures] else [we measure]
      the gap between empirical and true error (@population): #listed(rows.map(row => [claim~#row.at(0) is #verdict(row.at(2))])).
  ]
}
