"""Multiple imputation of predictors."""
