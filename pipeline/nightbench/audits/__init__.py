"""Checks of whether a score can be believed. docs/guides/audits.md defines each measure."""
