# Writes the .rds files beside it: Rscript make.R
suppressMessages({library(phyloseq); library(MultiAssayExperiment); library(Matrix)})
counts <- matrix(c(1L, 0L, 3L, 4L, 5L, 0L, 7L, 8L, 9L, 16777217L, 0L, 2L), 3,
                 dimnames = list(c("t_1", "t 2", "t3"), c("007", "b", "c", "d")))
meta <- data.frame(when = factor(c("late", "early", NA, "late"), c("late", "early")),
                   age = c(30L, NA, 41L, 52L), smoker = c(TRUE, FALSE, NA, TRUE),
                   site = c("gut", NA, "Zürich", "gut"), day = as.Date("2020-01-31") + 0:3,
                   row.names = colnames(counts))
taxa <- matrix(c("Bacteria", "Bacteria", "Archaea", "Blautia", "Blautia", NA), 3,
               dimnames = list(rownames(counts), c("Domain", "Genus")))
tree <- ape::read.tree(text = "((t_1:1,t2:2):0.5,t3:3);")
tree$tip.label <- rownames(counts)
saveRDS(t(counts), "matrix.rds")
saveRDS(as.data.frame(counts), "frame.rds", compress = "xz")
saveRDS(meta, "metadata.rds")
saveRDS(taxa, "taxa.rds")
saveRDS(lm(dist ~ speed, cars)$call, "call.rds")
physeq <- phyloseq(otu_table(counts, TRUE), sample_data(meta), tax_table(taxa), tree)
saveRDS(physeq, "phyloseq.rds")
dna <- Biostrings::DNAStringSet(setNames(c("ACGT", "GGCC", "TTAA"), rownames(counts)))
saveRDS(phyloseq(otu_table(t(counts), FALSE), sample_data(meta), tax_table(taxa), dna), "refseq.rds")
se <- SummarizedExperiment(list(logs = log1p(counts), counts = counts), colData = meta, rowData = taxa)
saveRDS(se, "experiment.rds")
ranges <- GRanges("chr1", IRanges(1:3, width = 5, names = rownames(counts)), Genus = taxa[, 2])
saveRDS(SummarizedExperiment(list(counts = Matrix(counts, sparse = TRUE)), rowRanges = ranges, colData = meta), "sparse.rds")
acids <- matrix(c(0.5, 1.5, 2.5), 1, dimnames = list("butyrate", c("x1", "x2", "x3")))
map <- listToMap(list(taxa = data.frame(primary = colnames(counts), colname = colnames(counts)),
                      acids = data.frame(primary = c("d", "b", "007"), colname = colnames(acids))))
saveRDS(MultiAssayExperiment(list(taxa = se, acids = acids), meta, map), "multi.rds")

# Rows filtered from a frame with a column of ids; bit64's integers; and R's text format.
plain <- data.frame(tube = c("a", "b", "c"), f = c(1, 2, 3), g = c(4, 5, 6))
saveRDS(plain[c(1, 3), ], "filtered.rds")
saveRDS(plain, "ascii.rds", ascii = TRUE)
plain$f <- bit64::as.integer64(c(3e9, NA, 0))
saveRDS(plain, "integer64.rds")
