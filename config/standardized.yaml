# The four tabular experiments on the same splits, with numeric columns standardized.
experiments:
  - adult_sex_standardized
  - compas_sex_standardized
  - adult_race_standardized
  - compas_race_standardized

definitions:
  experiments:
    adult_sex_standardized:
      dataset: adult
      attribute: sex
      groups: [Male, Female]
      sizes: [200, 400, 800, 1600, 3200, 6400, 12800]
      window: [4500, 9000]
      standardize: true
    compas_sex_standardized:
      dataset: compas
      attribute: sex
      groups: [Male, Female]
      sizes: [20, 40, 80, 160, 320, 640, 1280]
      window: [800, 1600]
      standardize: true
    adult_race_standardized:
      dataset: adult
      attribute: race
      groups: [Black, White]
      sizes: [20, 40, 80, 160, 320, 640, 1280, 2560]
      window: [2500, 5000]
      standardize: true
    compas_race_standardized:
      dataset: compas_screened
      attribute: race
      groups: [Black, White]
      sizes: [20, 40, 80, 160, 320, 640, 1280]
      window: [800, 1600]
      standardize: true
