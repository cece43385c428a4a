# The eight steps with rstanarm, for models without groups. Arguments: TABLE FAMILY FORMULA...
suppressMessages({library(rstanarm); library(bayesplot); library(ggplot2)})
options(mc.cores = parallel::detectCores())
given <- commandArgs(trailingOnly = TRUE)
table <- read.csv(given[1])
family <- sub("bernoulli", "binomial", given[2])
keep <- function(name, figure) ggsave(sprintf("peer_%s.png", name), figure, width = 7, height = 4, dpi = 100)
histograms <- function(name, tables, summary) keep(name, mcmc_hist(t(apply(tables, 1, summary)), bins = 30))

for (formula in lapply(given[-(1:2)], as.formula)) {
  y <- all.vars(formula)[1]
  x <- all.vars(formula)[2]
  sample_model <- function(...) stan_glm(formula, family, table, seed = 1, refresh = 0, ...)
  keep("data", ggplot(table) + geom_point(aes(.data[[x]], .data[[y]])))
  histograms("prior", posterior_predict(sample_model(prior_PD = TRUE, chains = 1)),
             function(values) c(min = min(values), mean = mean(values), max = max(values)))
  fit <- sample_model()
  print(posterior::summarise_draws(as.array(fit)))
  first <- head(dimnames(as.array(fit))[[3]], 6)
  keep("trace", mcmc_trace(fit, pars = first))
  keep("autocorrelation", mcmc_acf(fit, pars = first))
  keep("posterior", mcmc_hist(fit, pars = first, bins = 30))
  line <- table[rep(1, 100), ]
  line[[x]] <- seq(min(table[[x]]), max(table[[x]]), length.out = 100)
  keep("band", ppd_ribbon(posterior_epred(fit, newdata = line), x = line[[x]]))
  replicates <- posterior_predict(fit)
  keep("overlay", ppc_dens_overlay(table[[y]], head(replicates, 100)))
  histograms("replicates", replicates,
             function(values) c(mean = mean(values), sd = sd(values), quantile(values, c(0.025, 0.975))))
  rm(replicates)
  print(loo(fit, cores = 1))
  print(waic(fit))
}
