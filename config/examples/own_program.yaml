# yaml-language-server: $schema=../schema.json
title: A Stan program beside a formula

data:
  path: ../data/bdims.csv # Heinz and others (2003); see ../data/README.md
  derive:
    weight: wgt * 2.20462
    height: hgt * 0.393701
  units: {weight: lb, height: in}

priors: # the same as in height.stan, so the two models agree
  intercept: normal(outcome_mean, 10)
  coefficients: normal(0, 5)
  sigma: normal(0, 4)

models:
  formula: weight ~ height
  program: {stan: height.stan}
