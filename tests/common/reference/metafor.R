# Writes metafor.csv: made-up effects of 40 features in 6 cohorts, and metafor's pooled results.
library(metafor)
set.seed(1)
rows <- lapply(1:40, function(i) {
  se <- signif(exp(rnorm(6, -1, 0.6)), 6)
  effect <- signif(rnorm(6, i %% 3 / 2, sqrt(se^2 + (i %% 4 / 3)^2)), 6)
  absent <- sample(6, i %% 5)
  effect[absent] <- se[absent] <- NA
  known <- !is.na(se)
  fit <- rma(effect[known], sei = se[known], method = "DL")
  knha <- rma(effect[known], sei = se[known], method = "DL", test = "knha")
  c(y = effect, s = se, effect = fit$b[1], se = fit$se, pvalue = fit$pval,
    pvalue_mean = knha$pval, tau = sqrt(fit$tau2), i2 = fit$I2 / 100, n_cohorts = fit$k)
})
out <- file("metafor.csv", "w")
writeLines(paste("# metafor", packageVersion("metafor")), out)
write.csv(do.call(rbind, rows), out, row.names = FALSE)
close(out)
