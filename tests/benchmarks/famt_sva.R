# p-values of sva + limma. Arguments: a folder, samples, features, and the factors (-1: choose).
# Each replicate in the folder holds doubles: the samples' group, then the table by sample.
arguments <- commandArgs(trailingOnly = TRUE)
size <- as.integer(arguments[2:4])
for (path in list.files(arguments[1], "\\.in$", full.names = TRUE)) {
  values <- readBin(path, "double", size[1] * (size[2] + 1))
  design <- cbind(1, values[seq_len(size[1])])
  y <- matrix(values[-seq_len(size[1])], size[2], size[1])
  set.seed(1)
  q <- if (size[3] < 0) sva::num.sv(y, design) else size[3]
  if (q > 0) design <- cbind(design, sva::sva(y, design, design[, 1, drop = FALSE], n.sv = q)$sv)
  writeBin(as.vector(limma::eBayes(limma::lmFit(y, design))$p.value[, 2]), sub("in$", "out", path))
}
