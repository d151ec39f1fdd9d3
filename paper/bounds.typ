#import "style.typ": data, picture, tabulate

#if ("bounds", "random_labels", "ground_truth").any(name => name in data.pictures) [
  = Bounds against measurements <bounds>

  The paper's Theorem 1 turns a uniform bound for ordinary learning into a radius $epsilon$: in
  every sufficiently frequent category, the measured error is that close to the true one. It depends on
  the smallest group's share $gamma$ of the population and on the smallest category's share $psi$ of
  its group. A radius of one or more is _vacuous_. We also evaluate two bounds of our own, which are
  not peer-reviewed: the theorem _sharpened_ by a constant, and a _ratio_ bound whose sample size
  grows as $1 slash psi$ instead of $1 slash psi^2$.
]

#if data.vacuous != none [
  #let count = data.vacuous
  @tab-bounds and @fig-bounds give each category of this run the radius that its own size and
  frequency allow, which is a bound's best case.
  #if count.uniform_of > 0 [
    A certificate or estimate over a whole class applies to #count.uniform_of categories. Its radius
    is below one for #count.theorem1 of them through Theorem 1, and for #count.uniform by the best
    method.
  ]
  A _certificate_ is a guarantee. An _estimate_ reads norms from a model after training, so its class
  was not fixed in advance. A formula _as printed_ is the paper's, and guarantees nothing.

  #tabulate("bounds")
  #picture("bounds")[
    What each bound promises beside the dispersion measured, above, and the rows that it asks for
    beside the rows at hand, below.
  ]
]

#if "ground_truth" in data.pictures [
  == Against the truth

  Dispersion is not what the bounds limit. Overlapping test sets make it smaller than the distance to
  the true error, and variation in training makes it larger, even beyond a valid bound. @fig-ground_truth and @tab-ground_truth use simulated distributions, whose true
  errors are known, to measure that distance itself.

  #picture("ground_truth")[
    The largest gap between measured and true error on simulated data, and the bounds on it.
  ]
  #tabulate("ground_truth")
]

#if "random_labels" in data.pictures [
  == Fitting random labels

  The bounds for kernels and networks rest on Rademacher complexity: how well a class can fit coin
  flips. @fig-random_labels shows each model trained on such labels. A learner need not find its class's
  best fit, so these values are underestimates and certify nothing.

  #picture("random_labels")[How well each model fits random labels, against the number of rows.]
]
