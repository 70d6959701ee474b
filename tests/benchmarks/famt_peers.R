# The peers of famt_peers.py. Arguments: a folder, samples, features, "counts" or "logs", methods.
# Each draw in the folder holds doubles: the samples' group and block, then the table by sample.
# Each method writes its CPU seconds, then its p-values.
suppressMessages({library(limma); library(edgeR); library(sva)})
arguments <- commandArgs(trailingOnly = TRUE)
n <- as.integer(arguments[2])
m <- as.integer(arguments[3])
counts <- arguments[4] == "counts"

moderated <- function(y, design) eBayes(lmFit(y, design))$p.value[, 2]
surrogates <- function(y, design) {
  y <- y[rowSums(is.na(y)) == 0, ]
  q <- num.sv(y, design)
  if (q > 0) sva(y, design, design[, -2, drop = FALSE], n.sv = q)$sv
}
pvalues <- function(method, y, design) {
  if (!counts) return(moderated(y, cbind(design, if (method == "sva") surrogates(y, design))))
  kept <- filterByExpr(y, design[, 1:2])
  y <- calcNormFactors(DGEList(y[kept, ]))
  if (method == "sva") design <- cbind(design, surrogates(voom(y, design)$E, design))
  replace(rep(NA_real_, m), kept, if (method == "edgeR") {
    glmQLFTest(glmQLFit(estimateDisp(y, design), design), coef = 2)$table$PValue
  } else {
    moderated(voom(y, design), design)
  })
}

for (path in list.files(arguments[1], "\\.in$", full.names = TRUE)) {
  values <- readBin(path, "double", n * (m + 2))
  block <- factor(values[n + seq_len(n)])
  design <- cbind(1, values[seq_len(n)], if (nlevels(block) > 1) model.matrix(~block)[, -1])
  y <- matrix(values[-seq_len(2 * n)], m, n)
  for (method in arguments[-(1:4)]) {
    set.seed(1)
    start <- sum(proc.time()[1:2])
    p <- tryCatch(pvalues(method, y, design), error = function(e) rep(NA_real_, m))
    writeBin(c(sum(proc.time()[1:2]) - start, p), sub("in$", method, path))
  }
}
