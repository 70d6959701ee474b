"""Whatever serves only `io.read`, in the order that a file passes through.

source        bytes to text, and failures to errors that name the file
formats       which format a file has
excel         a sheet as delimited text
text/         delimited text: rows, header, columns, numbers
cells         what a cell means: a name, a number or a gap
biom, genotypes, geo, humann, kraken, metaphlan, mothur, qiime2, rds, rnaseq, stored
one family of formats each
frames, long  DataFrames, and tables with a row per sample and feature
grid          a plain table, before it is known which way the samples run
orientation   which way they run
strays        sums and covariates among the features
tables        the AnnData
stacking      several files as one table
metadata      tables of annotations, with `column_types`
annotating    metadata and taxonomy, joined by id
ranks, newick one rank of a profile, and the tree
"""
