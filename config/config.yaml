# yaml-language-server: $schema=schema.json
title: Predicting weight from height
questions:
  - How much does weight increase with height?
  - How sure can we be of that increase?
  - How well does height predict a person's weight?

data:
  path: data/bdims.csv # Heinz and others (2003); see data/README.md
  derive:
    weight: wgt * 2.20462
    height: hgt * 0.393701
  levels:
    sex: {0: Female, 1: Male} # the first is the reference
  units: {weight: lb, height: in}

focus: [height]

# These are the lecture's priors, and the report finds two faults in them.
# Without this block, the priors scale with the data.
priors:
  intercept: normal(outcome_mean, 10) # at average predictors
  coefficients: normal(0, 5) # in each predictor's own units
  sigma: normal(0, 4) # truncated at 0

prior_alternatives:
  wide: {coefficients: "normal(0, 10)", sigma: "normal(0, 10)"}

models: # the first gives the answers, unless `primary` names another
  height_only: weight ~ height
  height_sex: weight ~ height + sex
  interaction: weight ~ height * sex
