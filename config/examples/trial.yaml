title: Computerised therapy for depression, in a trial with dropout
questions:
  - Are depression scores lower after Beat the Blues than after treatment as usual?

data:
  path: ../data/btheb.csv
  stack:
    columns: {bdi_2m: 2, bdi_4m: 4, bdi_6m: 6, bdi_8m: 8}
    values: bdi
    names: month
  levels:
    treatment: [TAU, BtheB]  # the first is the reference
  units: {bdi: points, bdi_pre: points}

study: {arm: treatment}

models:
  mmrm:
    formula: bdi ~ bdi_pre + drug + length + treatment * C(month)
    repeated: {subject: patient, visit: month}
  exchangeable:
    formula: bdi ~ bdi_pre + drug + length + treatment * C(month)
    repeated: {subject: patient, visit: month, covariance: exchangeable}

contrasts:
  month_8: {of: treatment, from: TAU, to: BtheB, at: {month: 8}}
