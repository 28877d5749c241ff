"""Where the templates and static files are."""

from pathlib import Path

_ROOT = Path(__file__).resolve().parent.parent
# A wheel carries them inside the site's package; a checkout, beside it.
ASSETS = _ROOT / "memeval_site" if (_ROOT / "memeval_site" / "templates").is_dir() else _ROOT
