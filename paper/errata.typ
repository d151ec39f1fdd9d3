= Errata <errata>

We found the following while turning the paper's formulas into code; the numbers are the
paper's. Its central idea stands: a
uniform bound for ordinary learning yields one for multicalibration. The manual gives the
counterexamples and the corrected forms, which are the ones evaluated here.

/ Equations 2, 3 and 5: Equation 5 is zero for every predictor, since $h(x) - v$ vanishes on the
  rows that it selects; $h(x) - y$ is meant. Equation 3 selects rows by their label, not by their
  prediction, and equation 2 takes a sample mean where an expectation belongs.
/ Definitions 4 and 5: They must hold for all predictors at once. As printed, they are met by a
  class that memorises its sample.
/ Equation 8: The proof covers binary labels, and only categories that hold at least a share $psi$
  of their group. The statement has neither restriction.
/ Equations 30 and 33: The first has a factor of two to spare, and the second misses a factor
  $1 slash gamma$. The theorem's equation 9 is unaffected, though it leaves out the minimum sample
  size of Lemma 3.
/ Lemma 6: It fails already for a single predictor, whose Rademacher complexity is zero while its
  expected absolute deviation is not. Theorem 7 can be proved without it.
/ Theorem 8: It concerns real-valued scores of bounded norm. Their signs, with an RBF kernel, fit
  any labelling of distinct points, so the classifiers' complexity does not fall with the sample.
/ Lemmas 9 and 10: They apply the complexity of scores to events about signs, which takes a margin,
  and they treat a ratio with a random denominator as a mean.
/ Equations 17 and 78: The sample size stands on both sides, through $norm(X)_F$, and for ordinary
  networks no size satisfies the inequality.
/ Equation 19: Its $1 slash epsilon$ rate belongs to a learner that makes no training error. It does
  not hold uniformly over the class.
