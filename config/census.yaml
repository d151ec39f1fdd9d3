# The population experiment on Census-Income, which is 156 MB and is fetched only on request.
experiments: [census_size, census_linear]
repeats: 10
splits_per_job: 20

definitions:
  experiments:
    census_size:
      design: population
      dataset: census
      evaluate: [sex]
      sizes: [250, 1000, 4000, 16000]
      standardize: true
    # The other two models cost far more at the larger sizes.
    census_linear:
      design: population
      dataset: census
      evaluate: [sex]
      sizes: [250, 1000, 4000, 16000, 32000, 64000]
      standardize: true
      models: [linear_svm]
