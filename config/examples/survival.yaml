# yaml-language-server: $schema=../schema.json
title: Survival with advanced lung cancer
questions:
  - Do women with advanced lung cancer live longer than men?

data:
  path: ../data/lung.csv # Loprinzi and others (1994); see ../data/README.md
  levels:
    sex: {1: Male, 2: Female}
  units: {time: days, age: yr, ph.ecog: points}

study: {arm: sex}
times: [180, 365] # risks are given by each of these

models: # status is 1 for censored and 2 for dead
  cox: Surv(time, status == 2) ~ sex + age + ph.ecog
  weibull:
    formula: Surv(time, status == 2) ~ sex + age + ph.ecog
    family: weibull
  exponential:
    formula: Surv(time, status == 2) ~ sex + age + ph.ecog
    family: exponential
