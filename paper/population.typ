#import "style.typ": data, listed, picture, tabulate

= The gap that Theorem 1 bounds <population>

Theorem 1 of Rosenberg, Bhattacharjee, Fawaz and Jha limits the _gap_ between a classifier's true
calibration error and its error on the rows that chose it. The true error needs the distribution, so we
make a table the distribution. We draw training rows from it independently and with replacement, and
take the error on the whole table as the true one. To vary the balance, we draw each row from the second
of two groups with a given probability, and weight the table likewise. All models see the same draws.

We report the largest absolute gap among a fit's categories, averaged over the draws. A category with no
drawn row has no gap. The population is the table and not the people behind it, and a model that
memorises gains on it as the draw nears the table's size.

Three claims of the paper's introduction are tested on this mean, with a jackknife over the draws. The
intervals of all their comparisons hold together, except with a probability of about
#data.constants.alpha. One comparison against a claim contradicts it, and support takes every
comparison. A verdict needs #data.constants.min_repeats draws of each size. A small prototype on Adult had
shown the rough shape of the curves before the tests were fixed.

A bound holds for every classifier of its class in 95% of draws, which is more than a mean promises.
Solid curves are _certificates_. Dashed ones are _estimates_, whose norms were read from one fit at the
largest size, and dotted ones are the paper's formulas _as printed_. Each is evaluated at the smallest
group and the rarest category of that size. The methods _sharpened_ and _ratio_ are ours, and are not
peer-reviewed.

#for run in data.populations [
  == #listed(run.datasets)#if run.stored [, from a stored run]

  Each size has #run.repeats.

  #tabulate(run.prefix + "_verdicts")
  #for experiment in run.experiments {
    picture(run.prefix + "-" + experiment.name)[
      #experiment.title#if experiment.standardize [, standardized] (#raw(experiment.name)): the gap
      against #if experiment.balance [the balance of the groups] else [the number of rows]. The largest
      draw is #experiment.drawn of #if experiment.balance [a group] else [the table]. #experiment.caveat
    ]
  }
  #for name in ("_needs", "_comparisons").map(end => run.prefix + end) {
    if name in data.tables { tabulate(name) }
  }
]
