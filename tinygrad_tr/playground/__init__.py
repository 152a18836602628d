"""The live page. Python works out every number and draws it; the page's script only displays.

A tab is a `Lesson`. It reads its settings from a `Form`, and has a template with one macro for each
of its parts. `server` sends a part anew whenever a setting changes.
"""
