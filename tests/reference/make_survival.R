# Writes survival.json. Run from this folder with Rscript, with the packages survival and jsonlite.
library(survival)

table <- function(name) read.csv(paste0("../../config/data/", name, ".csv"))
lung <- subset(table("lung"), !is.na(ph.ecog))
veteran <- table("veteran")
heart <- table("heart")
rats <- subset(table("rats"), sex == "f")
mgus <- transform(table("mgus2"), time = ifelse(pstat == 1, ptime, futime), cause = ifelse(pstat == 1, 1, 2 * death))

estimates <- function(fit, count = length(coef(fit))) unname(cbind(coef(fit), sqrt(diag(vcov(fit)))[seq_len(count)]))
with_scale <- function(fit) list(coefficients = estimates(fit), sigma = unname(fit$scale), log_likelihood = fit$loglik[2])

# Standardised over the rows, with standard errors by the bootstrap.
standardised <- function(formula, data, name, values, times) {
  once <- function(data) {
    environment(formula) <- environment()
    fit <- coxph(formula, data)
    curves <- lapply(values, function(value) survfit(fit, replace(data, name, value), se.fit = FALSE))
    risks <- sapply(curves, function(curve) 1 - rowMeans(summary(curve, times = times, extend = TRUE)$surv))
    areas <- sapply(curves, function(curve) sapply(times, function(end) {
      sum(diff(pmin(c(0, curve$time, Inf), end)) * c(1, rowMeans(curve$surv)))
    }))
    c(risks, risks[, 2] - risks[, 1], areas[, 2] - areas[, 1])
  }
  set.seed(1)
  errors <- apply(replicate(500, once(data[sample(nrow(data), replace = TRUE), ])), 1, sd)
  kind <- factor(rep(1:4, each = length(times)), labels = c("first", "second", "difference", "rmst_difference"))
  lapply(split(data.frame(once(data), errors), kind), function(part) unname(as.matrix(part)))
}

curve <- function(fit, times) {
  found <- summary(fit, times = times)
  if (is.null(found$pstate)) return(list(times = times, risk = 1 - found$surv, error = found$std.err, at_risk = found$n.risk))
  list(times = times, risk = found$pstate[, 2], error = found$std.err[, 2], at_risk = found$n.risk[, 1])
}

# Visits every 60 days, and a limit of detection.
visits <- transform(lung, lower = 60 * floor(time / 60), upper = ifelse(status == 2, 60 * floor(time / 60) + 60, NA))
visits <- subset(visits, lower > 0 | !is.na(upper))
visits$lower[visits$lower == 0] <- NA
spikes <- subset(mgus, !is.na(mspike))
families <- c("weibull", "exponential", "lognormal", "loglogistic")
by_family <- function(formula, data, names = families) {
  sapply(names, function(name) with_scale(survreg(formula, data, dist = name)), simplify = FALSE)
}
varying <- coxph(Surv(time, status) ~ karno + tt(karno), veteran, tt = function(x, t, ...) x * log(t))

jsonlite::write_json(list(
  versions = list(R = as.character(getRversion()), survival = as.character(packageVersion("survival"))),
  coxph = list(
    lung = estimates(coxph(Surv(time, status == 2) ~ sex + age + ph.ecog, lung)),
    veteran = estimates(coxph(Surv(time, status) ~ trt + karno + age + strata(celltype), veteran)),
    heart = estimates(coxph(Surv(start, stop, event) ~ age + surgery + transplant, heart)),
    rats = estimates(coxph(Surv(time, status) ~ rx + frailty(litter, distribution = "gaussian"), rats), 1),
    by_age = estimates(coxph(Surv(age, age + futime / 12, death) ~ sex + hgb, mgus)),
    competing = estimates(coxph(Surv(time, factor(cause)) ~ sex + age, mgus, id = id, robust = FALSE))
  ),
  varying = lapply(c(20, 60, 150), function(t) c(t, sum(coef(varying) * c(1, log(t))), sqrt(c(1, log(t)) %*% vcov(varying) %*% c(1, log(t))))),
  survreg = list(
    lung = by_family(Surv(time, status == 2) ~ sex + age + ph.ecog, lung),
    veteran = by_family(Surv(time, status) ~ trt + karno + strata(prior), veteran, "weibull"),
    visits = by_family(Surv(lower, upper, type = "interval2") ~ sex + age, visits),
    limit = by_family(Surv(pmax(mspike, 1), mspike >= 1, type = "left") ~ sex + age, spikes, c("gaussian", "lognormal"))
  ),
  standardised = list(
    lung = standardised(Surv(time, status == 2) ~ sex + age + ph.ecog, lung, "sex", 1:2, c(180, 365, 540)),
    veteran = standardised(Surv(time, status) ~ trt + age, veteran, "trt", 1:2, c(30, 90, 180))
  ),
  survfit = list(
    lung = curve(survfit(Surv(time, status == 2) ~ 1, lung), c(180, 365, 540)),
    by_age = curve(survfit(Surv(age, age + futime / 12, death) ~ 1, mgus, start.time = 60.001), c(70, 80, 90) + 0.001),
    female = curve(survfit(Surv(time, factor(cause)) ~ 1, mgus, subset = sex == "F"), c(60, 120, 240)),
    male = curve(survfit(Surv(time, factor(cause)) ~ 1, mgus, subset = sex == "M"), c(60, 120, 240))
  )
), "survival.json", digits = 10, auto_unbox = TRUE)
