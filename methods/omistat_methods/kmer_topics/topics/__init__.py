"""From a table of counts to topics and their shares.

- `vocabulary`: whether the features are k-mers long enough for genomes.
- `general_topics`: topics of any counts.
- `genome_choice`: genomes by the better of two models, `exact` and `strains`.
- `word_table`, `topic_updates`, `anchors`, `profiles`: what the models share.
"""
