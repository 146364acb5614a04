"""Spare a scan the folders in which nothing has happened since a scan last looked.

The watcher never says what a folder holds. It only vouches that stat data which a scan has
verified is still current, so whatever it forgets or cannot watch is simply looked at.
"""
