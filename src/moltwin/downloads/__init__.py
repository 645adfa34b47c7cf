"""Fetching public studies, gene sets and gene names."""

from moltwin.downloads.cache import fetch
from moltwin.downloads.services import Download, download
from moltwin.downloads.transfer import NotFound

__all__ = ["Download", "NotFound", "download", "fetch"]
