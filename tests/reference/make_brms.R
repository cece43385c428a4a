# Writes brms.json. Run from this folder with Rscript, with CmdStan and the packages brms, cmdstanr and jsonlite.
library(brms)

# Each model as eightstep's config writes it.
models <- list(
  wells = list(
    formula = "switch ~ arsenic + distance + education", family = "bernoulli",
    priors = list(intercept = "normal(0, 2.5)", coefficients = "normal(0, 1)")
  ),
  sleepstudy = list(
    formula = "Reaction ~ Days + (1 + Days | Subject)", family = "gaussian",
    priors = list(
      intercept = "normal(300, 100)", coefficients = "normal(0, 20)", sigma = "normal(0, 50)",
      group_sd = "normal(0, 50)", correlation = "lkj(2)"
    )
  ),
  epil = list(
    formula = "y ~ lbase * trt + lage + (1 | subject)", family = "negative_binomial",
    priors = list(
      intercept = "normal(2, 2)", coefficients = "normal(0, 1)", shape = "gamma(2, 0.1)", group_sd = "normal(0, 1)"
    )
  )
)
classes <- c(intercept = "Intercept", coefficients = "b", sigma = "sigma", shape = "shape", group_sd = "sd", correlation = "cor")
renamings <- c(
  "^b_" = "", "^sd_(.+)__(.+)$" = "sd(\\2|\\1)", "^cor_(.+)__(.+)__(.+)$" = "cor(\\2,\\3|\\1)", "trt(\\w+)" = "trt[\\1]"
)

reference <- function(name) {
  model <- models[[name]]
  fit <- brm(
    as.formula(model$formula), read.csv(paste0("../../config/data/", name, ".csv"), stringsAsFactors = TRUE),
    family = sub("negative_binomial", "negbinomial", model$family),
    prior = do.call(c, unname(Map(set_prior, unlist(model$priors), classes[names(model$priors)]))),
    chains = 4, warmup = 1000, iter = 6000, seed = 1, backend = "cmdstanr", refresh = 0
  )
  draws <- as.data.frame(fit, variable = "^(b_|sd_|cor_|sigma$|shape$)", regex = TRUE)
  for (pattern in names(renamings)) names(draws) <- sub(pattern, renamings[[pattern]], names(draws))
  scores <- suppressWarnings(loo(fit))
  list(
    model = model, posterior = lapply(draws, function(values) c(mean(values), sd(values))),
    elpd_loo = scores$estimates["elpd_loo", "Estimate"], rows_with_high_k = sum(scores$diagnostics$pareto_k > 0.7)
  )
}
found <- sapply(names(models), reference, simplify = FALSE)
jsonlite::write_json(found, "brms.json", auto_unbox = TRUE, digits = I(6), pretty = TRUE)
cat("brms", format(packageVersion("brms")), "\n")
