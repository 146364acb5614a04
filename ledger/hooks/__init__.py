"""Audit an agent client's turns from its hooks, and set those hooks up."""
