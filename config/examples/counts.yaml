# yaml-language-server: $schema=../schema.json
title: Progabide and epileptic seizures
questions:
  - Do patients on progabide have fewer seizures than those on placebo?

data:
  path: ../data/epil.csv # Thall and Vail (1990); see ../data/README.md
  derive: {seizures: y}
  levels:
    trt: [placebo, progabide] # the first is the reference
  units: {seizures: per fortnight, age: yr}

family: negative_binomial
focus: [trt]

models:
  negative_binomial: seizures ~ trt + log(base) + age + (1 | subject)
  poisson:
    formula: seizures ~ trt + log(base) + age + (1 | subject)
    family: poisson
  no_subjects:
    formula: seizures ~ trt + log(base) + age
    family: poisson

compare: {group: subject} # ranks the models by how they predict a new patient
