"""Delimited text, in four stages. Each has one rule, and refuses what its rule leaves open.

rows      the separator is the one that cuts the most lines alike
header    the header is the first row across the table, unless it stands apart above a row of names
columns   the ids are the first column that can be ids; text describes, and numbers are data
numbers   every cell of the data is a number or a gap, under one decimal mark
"""
