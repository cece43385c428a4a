# Writes missing.json. Run from this folder with Rscript, with mmrm, emmeans, mice, survival and jsonlite.
table <- function(name) read.csv(paste0("../../config/data/", name, ".csv"), stringsAsFactors = TRUE, na.strings = "")
wide <- transform(table("btheb"), treatment = factor(treatment, c("TAU", "BtheB")))
months <- c(2, 4, 6, 8)
long <- reshape(wide, paste0("bdi_", months, "m"), "bdi", "month", "patient", times = months, direction = "long")
long <- transform(long, month = factor(month), id = factor(patient))

# Each is a matrix of estimates and standard errors, in the order of eightstep's parameters.
visits <- function(covariance, data = long) {
  fit <- mmrm::mmrm(as.formula(sprintf("bdi ~ bdi_pre + drug + treatment * month + %s(month | id)", covariance)), data)
  by_month <- summary(pairs(emmeans::emmeans(fit, ~ treatment | month), reverse = TRUE))
  list(
    coefficients = unname(summary(fit)$coefficients[, 1:2]),
    by_month = cbind(by_month$estimate, by_month$SE),
    covariance = unname(mmrm::VarCorr(fit))
  )
}
with_holes <- transform(long, bdi = ifelse((patient + as.integer(month)) %% 5 == 0, NA, bdi))

pooled <- function(data, analysis) {
  tables <- mice::complete(mice::mice(data, m = 200, maxit = 10, seed = 1, printFlag = FALSE), "all")
  found <- mice::pool(lapply(tables, analysis))$pooled
  list(coefficients = cbind(found$estimate, sqrt(found$t)), missing_share = found$lambda)
}
lung <- read.csv("../../config/data/lung.csv")[c("time", "status", "sex", "ph.ecog", "meal.cal", "wt.loss")]
lung <- transform(lung, status = status - 1)
lung$hazard <- mice::nelsonaalen(lung, time, status)

jsonlite::write_json(digits = 6, path = "missing.json", list(
  unstructured = visits("us"), ar1 = visits("ar1"), exchangeable = visits("cs"), with_holes = visits("us", with_holes),
  completers = visits("us", subset(long, patient %in% wide$patient[complete.cases(wide)])),
  pima = pooled(table("pima"), function(own) glm(type ~ glu + bp + skin + bmi + age, binomial, own)),
  students = pooled(
    subset(table("students"), !is.na(Span), c(Span, Height, Sex, Pulse, Clap)),
    function(own) lm(Span ~ Height + Sex + Pulse + Clap, own)
  ),
  lung = pooled(lung, function(own) {
    survival::coxph(survival::Surv(time, status) ~ sex + ph.ecog + meal.cal + wt.loss, own)
  })
))
