"""The web app and its JSON API. It handles requests only."""
