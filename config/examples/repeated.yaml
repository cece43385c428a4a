# yaml-language-server: $schema=../schema.json
title: Reaction time under restricted sleep
questions:
  - How much slower are people with each day of short sleep?

data:
  path: ../data/sleepstudy.csv # Belenky and others (2003); see ../data/README.md
  units: {Reaction: ms, Days: d}

models:
  own_slopes: Reaction ~ Days + (1 + Days | Subject)
  one_slope: Reaction ~ Days + (1 | Subject)
  robust:
    formula: Reaction ~ Days + (1 + Days | Subject)
    family: student_t

contrasts:
  after_a_week: {of: Days, from: 0, to: 7, above: 50}
