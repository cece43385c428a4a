# Writes r.json. Run from this folder with Rscript, with the packages loo, lme4 and jsonlite.
library(splines)

# The same matrix is built in checks/test_psis.py. The last observation is an outlier.
spread <- function(count, step) qnorm((seq_len(count) * step) %% 1)
y <- c(spread(39, sqrt(2)), 7)
mu <- 0.2 + 0.2 * spread(2000, sqrt(3))
sigma <- 1.4 * exp(0.15 * spread(2000, sqrt(5)))
log_lik <- function(shift) sapply(y, function(value) dnorm(value, mu + shift, sigma, log = TRUE))
scores <- suppressWarnings(lapply(c(first = 0, second = 0.3), function(shift) loo::loo(log_lik(shift), r_eff = 1)))
waic <- suppressWarnings(loo::waic(log_lik(0)))

epil <- read.csv("../../config/data/epil.csv", stringsAsFactors = TRUE)
rows <- seq(1, nrow(epil), by = 19)
formulas <- c(
  "y ~ 1", "y ~ base * trt", "y ~ 0 + trt + age", "y ~ age - 1", "y ~ trt:age", "y ~ trt / age", "y ~ trt * factor(period)",
  "y ~ (base + age + trt)^2", "y ~ base * age * trt - base:age:trt", "y ~ log(base) + I(-age^2) + I(base / age)",
  "y ~ poly(age, 3)", "y ~ bs(age, 5)", "y ~ scale(age):trt", "y ~ age + age:factor(period)"
)

sleep <- read.csv("../../config/data/sleepstudy.csv")
mixed <- lme4::lmer(Reaction ~ Days + (1 + Days | Subject), sleep)
counts <- glm(y ~ trt + age + offset(log(base)), poisson, epil)

jsonlite::write_json(list(
  versions = list(R = as.character(getRversion()), loo = as.character(packageVersion("loo"))),
  loo = scores$first$estimates, pointwise = scores$first$pointwise[, "elpd_loo"],
  pareto_k = scores$first$diagnostics$pareto_k, waic = waic$estimates,
  difference = unname(loo::loo_compare(scores)[2, c("elpd_diff", "se_diff")]),
  matrices = sapply(formulas, function(f) unname(model.matrix(as.formula(f), epil)[rows, , drop = FALSE]), simplify = FALSE),
  natural_spline = unname(fitted(lm(y ~ ns(age, 4), epil))[rows]),
  subject_effects = unname(as.matrix(lme4::ranef(mixed)$Subject)),
  poisson_with_offset = unname(coef(summary(counts))[, 1:2])
), "r.json", digits = 12, auto_unbox = TRUE)
