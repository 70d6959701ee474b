# Writes this folder's files: Rscript make.R. A forward search with coxph under strata and delayed
# entry, and a cause-specific cumulative incidence, using the survival package alone.
library(survival)
set.seed(1)
n <- 120
counts <- matrix(rnbinom(n * 8, mu = 60, size = 0.6), n, dimnames = list(sprintf("s%03d", 1:n), paste0("t", 1:8)))
logs <- log(counts + 0.5)
d <- data.frame(age = round(rnorm(n, 50, 8)), site = sample(c("a", "b", "c"), n, TRUE), row.names = rownames(counts))
hazard <- exp(0.5 * (logs[, 1] + logs[, 2] - logs[, 3] - logs[, 4]) / 2 + 0.03 * (d$age - 50) + (d$site == "b"))
d$entry <- sample(0:6, n, TRUE)
d$time <- d$entry + ceiling(10 * rexp(n, hazard + 0.6))
d$cause <- ifelse(runif(n) < hazard / (hazard + 0.6), 1, sample(c(0, 2), n, TRUE))
d$event <- as.integer(d$cause == 1)
write.csv(counts, "counts.csv")
write.csv(d, "samples.csv")

balance <- function(side) rowMeans(logs[, side > 0, drop = FALSE]) - rowMeans(logs[, side < 0, drop = FALSE])
control <- coxph.control(eps = 1e-12, toler.chol = 1e-14)
models <- list(
  strata = Surv(time, event) ~ b + age + strata(site),
  entry = Surv(entry, time, event) ~ b + age,
  both = Surv(entry, time, event) ~ b + age + strata(site)
)
paths <- curves <- NULL
for (name in names(models)) {
  fit <- function(side) coxph(models[[name]], cbind(d, b = balance(side)), control = control, model = TRUE)
  z <- function(side) coef(summary(fit(side)))["b", "z"]
  best <- function(sides) sides[[which.max(abs(sapply(sides, z)))]]
  side <- best(combn(8, 2, function(pair) replace(numeric(8), pair, c(1, -1)), simplify = FALSE))
  side <- side * sign(z(side))
  repeat {
    m <- fit(side)
    paths <- rbind(paths, data.frame(
      case = name, t(setNames(side, colnames(counts))), coef = coef(m)[["b"]], z = z(side),
      loglik = m$loglik[2], cindex = m$concordance[["concordance"]]
    ))
    if (sum(side != 0) == 3) {
      s <- summary(survfit(m, data.frame(b = median(balance(side)), age = 60, site = "b")))
      curves <- rbind(curves, data.frame(case = name, time = s$time, survival = s$surv, lower = s$lower, upper = s$upper))
    }
    if (all(side != 0)) break
    side <- best(unlist(lapply(c(1, -1), function(s) lapply(which(side == 0), function(j) replace(side, j, s))), FALSE))
  }
}
write.csv(paths, "paths.csv", row.names = FALSE)
write.csv(curves, "curves.csv", row.names = FALSE)

d$b <- logs[, 1] - logs[, 3]
d$untied <- d$time + seq_len(n) / 1000
m <- coxph(Surv(untied, factor(cause)) ~ b + age, d, id = seq_len(n), control = control)
s <- survfit(m, data.frame(b = median(d$b), age = 60))
write.csv(data.frame(time = s$time, incidence = s$pstate[, 1, 2]), "incidence.csv", row.names = FALSE)
