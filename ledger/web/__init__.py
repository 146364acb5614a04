"""The web view: pages rendered on the server from the reports' templates, for one person."""
