"""Readers for other tools' logs. They work on the raw log and never import the tool.

Each yields plain records for the plan's paths to pick from. As fixtures, a log yields everything
that it says was to be run, so that what is absent from its responses shows as missing rows.
"""
