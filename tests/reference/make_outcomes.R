# Writes outcomes.json. Run from this folder with Rscript, with the packages that it names and jsonlite.
table <- function(name) read.csv(paste0("../../config/data/", name, ".csv"), stringsAsFactors = TRUE)
housing <- transform(table("housing"), Sat = ordered(Sat, c("Low", "Medium", "High")))
wine <- transform(table("wine"), rating = ordered(rating))
articles <- table("articles")
salamanders <- table("salamanders")
hours <- table("hours")
food <- transform(table("food"), share = food / income)

# Each is a matrix of estimates and standard errors, in the order of eightstep's parameters.
estimates <- function(estimate, covariance) unname(cbind(estimate, sqrt(diag(as.matrix(covariance)))))
of_fit <- function(fit) estimates(coef(fit), vcov(fit))
polr <- function(method) {
  fit <- MASS::polr(Sat ~ Infl + Type + Cont, housing, Freq, method = method, Hess = TRUE)
  estimates(c(coef(fit), fit$zeta), vcov(fit))
}
tmb <- function(...) {
  found <- summary(glmmTMB::glmmTMB(...))$coefficients
  unname(rbind(found$cond, found$zi)[, 1:2])
}
multinom <- nnet::multinom(Sat ~ Infl + Type + Cont, housing, Freq, trace = FALSE, Hess = TRUE)
clmm <- ordinal::clmm(rating ~ temp + contact + (1 | judge), data = wine, nAGQ = 10)
nominal <- ordinal::clm(Sat ~ Infl + Type, nominal = ~Cont, data = housing, weights = Freq)
counted <- art ~ fem + kid5 + ment
flipped <- function(fit) of_fit(fit) * cbind(rep(c(1, -1), each = 4), 1)  # pscl's hurdle is for a count above 0.
beta <- function(link) of_fit(betareg::betareg(share ~ income + persons, food, link = link))[1:3, ]
wells <- function(link) of_fit(glm(switch == "yes" ~ arsenic + distance, binomial(link), table("wells")))
curve <- function(fit, new) unname(do.call(cbind, predict(fit, new, se.fit = TRUE, type = "response", unconditional = TRUE)))

jsonlite::write_json(list(
  polr_logit = polr("logistic"), polr_probit = polr("probit"), polr_cloglog = polr("cloglog"),
  clmm = estimates(coef(clmm), vcov(clmm)[1:6, 1:6])[c(5, 6, 1:4), ],
  nominal = with(list(b = coef(nominal), v = vcov(nominal)), estimates(-b[3:4], v[3:4, 3:4])),
  multinom = estimates(c(t(coef(multinom))), vcov(multinom)),
  zero_inflated_poisson = of_fit(pscl::zeroinfl(counted, articles)),
  hurdle_poisson = flipped(pscl::hurdle(counted, articles)),
  hurdle_negative_binomial = flipped(pscl::hurdle(counted, articles, dist = "negbin")),
  zero_inflated_negative_binomial = tmb(hours ~ youngkids + age + education, hours, glmmTMB::nbinom2, ~.),
  hurdle_gamma = tmb(hours ~ youngkids + age + education, hours, glmmTMB::ziGamma("log"), ~.),
  hurdle_lognormal = rbind(
    of_fit(lm(log(hours) ~ youngkids + age + education, hours, hours > 0)),
    of_fit(glm(hours == 0 ~ youngkids + age + education, binomial, hours))
  ),
  salamanders = tmb(count ~ spp + (1 | site), salamanders, glmmTMB::truncated_poisson, ~ spp + (1 | site), REML = TRUE),
  beta_binomial = tmb(cbind(incidence, size - incidence) ~ period, table("cbpp"), glmmTMB::betabinomial),
  beta_logit = beta("logit"), beta_cloglog = beta("cloglog"),
  probit = wells("probit"), cloglog = wells("cloglog"),
  mcycle = curve(
    mgcv::gam(accel ~ s(times, bs = "cr", k = 20), data = table("mcycle"), method = "REML"),
    data.frame(times = seq(5, 55, 5))
  ),
  articles = curve(
    mgcv::gam(art ~ s(ment, bs = "cr", k = 20) + kid5, mgcv::nb(), articles, method = "REML"),
    data.frame(ment = c(0, 2, 5, 10, 20, 40), kid5 = 0)
  )
), "outcomes.json", digits = 6)
