"""What the tests of a whole community share: `tl.mirkat`, `tl.mirkats` and `tl.survbal`.

sources       the `kernels` argument -> checked distances between samples
distances     Bray-Curtis, Jaccard, Aitchison and UniFrac
kernel_tests  distances -> kernels, their p-values and the omnibus over them
"""
