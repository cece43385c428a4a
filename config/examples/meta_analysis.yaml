title: BCG vaccine against tuberculosis
questions:
  - How well does the vaccine protect, and how much does that vary?
data:
  path: ../data/bcg.csv
  derive:
    log_or: log(tpos * cneg / (tneg * cpos))
    se: sqrt(1 / tpos + 1 / tneg + 1 / cpos + 1 / cneg)
    latitude: ablat
  units: {latitude: degrees}
study: {public: [study]}  # so that the forest plot may name them
models:
  main: {formula: log_or ~ 1 + (1 | study), se: se}
  by_latitude: {formula: log_or ~ latitude + (1 | study), se: se}
