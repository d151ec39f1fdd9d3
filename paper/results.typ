#import "style.typ": data, listed, picture, tabulate

= Calibration error by category <figures>

Each figure has a panel per model and a dot per fit and category. A category predicted negative never
lies above zero, and one predicted positive never below: the distance from zero is the classifier's
error rate in the category.
#let numbers = data.experiments.map(experiment => experiment.number).filter(n => n != none)
#let absent = ("1", "2", "3", "4", "5").filter(n => n not in numbers)
#if numbers.len() > 0 [
  Figures with numbers correspond to the paper's; those with letters are ours.
  #if absent.len() > 0 [
    This run does not include the paper's #if absent.len() == 1 [Figure] else [Figures]
    #listed(absent).
  ]
]
@tab-classifiers describes the classifiers behind the dots. A fit that did not converge reached its
limit of iterations, and is plotted like any other.

#tabulate("classifiers")

#for (index, experiment) in data.experiments.enumerate() {
  let caption = [#experiment.title. #experiment.caveat]
  picture("experiment-" + str(index), caption, number: experiment.number)
}

#if data.subset != none and "subset" in data.tables [
  == CelebA, from a stored run

  This run did not train on CelebA. What follows comes from a stored run of #data.subset.repeats that
  ships with calibound, and enters no verdict of this report. #data.subset.caveat

  #if "subset" in data.pictures { picture("subset", [#data.subset.title, from the stored run.]) }
  #tabulate("subset")
]

= Convergence <convergence>

Scatter plots leave convergence to the eye. We measure it as _dispersion_: the standard deviation
of a category's error over the repeats of one cell. That is the _raw_ reading. The _detrended_ reading
first removes a line in frequency, since a classifier that predicts a label more freely changes a
category's frequency and its error together.

Two things move the error between repeats: the test rows change, and so does the classifier. The
first can be computed. A test set is what training leaves of a finite group, so a fixed classifier
whose category has $n$ rows and a positive rate $q$ would show the variance
$t dot q (1 - q) slash n$, where $t$ is the share of the group that went to training. We call its
root the _sampling noise_. Dispersion beyond it comes from training.

#if data.excess.len() == 0 [
  This run has too few repeats to show any dispersion.
] else [
  #let (least, most) = data.excess
  @fig-convergence draws both, and @tab-dispersion averages them.
  #if least == most [Raw dispersion is #least.times times the noise.] else [
    The ratio of raw dispersion to noise runs from #least.times (#least.experiment, #least.model) to
    #most.times (#most.experiment, #most.model).
  ]

  #picture("convergence")[
    Raw dispersion (solid) and sampling noise (dashed) against a category's frequency, above, and
    its size, below. Each point is a geometric mean over the cells and categories in a narrow range.
    #if data.run.repeats >= data.constants.min_repeats [
      Bands are pointwise #data.constants.band jackknife intervals.
    ]
  ]
  #tabulate("dispersion")
]
