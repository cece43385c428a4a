# yaml-language-server: $schema=../schema.json
title: Who leaves a well that holds arsenic?
questions:
  - Are households more likely to switch when their well holds more arsenic?
  - How much does the distance to a safe well matter?

data:
  path: ../data/wells.csv # Gelman and Hill (2007); see ../data/README.md
  units: {arsenic: 100 µg/l, distance: m, education: yr}

family: bernoulli # switch is yes or no, so yes is the event
focus: [arsenic]

models:
  log_arsenic: switch ~ log(arsenic) + distance + cr(education, 3)
  linear: switch ~ arsenic + distance + cr(education, 3)
  spline: switch ~ cr(arsenic, 4) + distance + cr(education, 3)

contrasts:
  a_longer_walk: {of: distance, from: 20, to: 120, below: -0.1} # a margin is a difference in probability
