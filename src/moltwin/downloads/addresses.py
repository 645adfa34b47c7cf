"""Where the services are. MOLTWIN_<NAME>_URL in the environment names a mirror."""

import os

ADDRESSES = {
    "CBIOPORTAL": "https://datahub.assets.cbioportal.org",
    "GEO": "https://ftp.ncbi.nlm.nih.gov/geo",
    "GEO_QUERY": "https://www.ncbi.nlm.nih.gov/geo/query/acc.cgi",
    "HGNC": "https://storage.googleapis.com/public-download-files/hgnc",
    "MSIGDB": "https://data.broadinstitute.org/gsea-msigdb/msigdb/release",
}


def address(service: str) -> str:
    return (os.environ.get(f"MOLTWIN_{service}_URL") or ADDRESSES[service]).rstrip("/")
