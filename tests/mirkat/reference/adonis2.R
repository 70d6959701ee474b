# Writes study.csv, a made-up study, and adonis2.csv, vegan's marginal tests on it.
library(vegan)
set.seed(1)
n <- 45
meta <- data.frame(ill = rbinom(n, 1, 0.5), age = round(rnorm(n, 50, 10)),
                   diet = sample(c("fish", "meat", "plants"), n, TRUE))
logs <- matrix(rnorm(n * 15, sd = 1.5), n) + outer(meta$ill, rnorm(15, sd = 0.5))
counts <- t(apply(exp(logs), 1, function(p) rmultinom(1, 100, p)))
write.csv(cbind(meta, taxon = counts), "study.csv", row.names = FALSE)
distances <- list(bray_curtis = vegdist(counts / rowSums(counts)),
                  jaccard = vegdist(counts, "jaccard", binary = TRUE),
                  aitchison = vegdist(counts + 0.5, "aitchison"))
rows <- NULL
for (kernel in names(distances)) for (terms in c("ill", "age", "diet", "ill + age + diet")) {
  fit <- adonis2(as.formula(paste("distances[[kernel]] ~", terms)), meta, by = "margin",
                 permutations = 9999)
  fit <- head(as.data.frame(fit), -2)
  rows <- rbind(rows, data.frame(kernel, terms, test = rownames(fit), r2 = fit$R2,
                                 pseudo_f = fit$F, pvalue = fit$`Pr(>F)`))
}
out <- file("adonis2.csv", "w")
writeLines(paste("# vegan", packageVersion("vegan")), out)
write.csv(rows, out, row.names = FALSE)
close(out)
