title: Bitterness of wine
questions:
  - Do warm crushing and contact with the skins make wine more bitter?
data:
  path: ../data/wine.csv
family: ordinal  # the ratings 1 to 5 have an order, but need not be equally spaced
models:
  main: rating ~ temp + contact + (1 | judge)
  interaction: rating ~ temp * contact + (1 | judge)
