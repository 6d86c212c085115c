"""Readers of dumps, tables, text files and ready counts, in parts that workers read apart."""
